# Table 3: ablations on Gigaword. The last two variants are our controls.
name: dgabs-table3
extends: base.yaml

evaluate:
  reference: full
  published:
    DG-ABS: {rouge1: 41.94, rouge2: 23.58, rougeL: 38.97}
    w/o SSG: {rouge1: 41.02, rouge2: 22.67, rougeL: 38.01}
    w/o SWRG: {rouge1: 39.29, rouge2: 21.14, rougeL: 36.54}
    w/o Dual Graph: {rouge1: 36.74, rouge2: 19.83, rougeL: 35.17}

sweep:
  variants:
    full: {}
    no-ssg: {model.frame_graphs: swrg}
    no-swrg: {model.frame_graphs: ssg}
    no-graph: {model.kind: seq2seq}
    random-nodes: {graph.nodes: random}
    positive: {graph.builder: oracle}
