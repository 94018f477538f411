# Your own model, beside the one that it extends.
extends: base.yaml
sweep:
  variants:
    heat-kernel: {model.kind: "heat_kernel.py:HeatKernelBass", model.options.time: 2}
    bass: {}
