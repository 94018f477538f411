# The experiments of `python -m benchmarks forecast`, by name.
bart-base on Reuters:
  data:
    root: reuters://
    train: {limit: 288}
    validation: {limit: 48}
    test: {limit: 200}
    max_source_tokens: 256
    max_target_tokens: 64
  model: {backbone: facebook/bart-base}
  train: {steps: 36, batch_size: 8, validate_every: 18}
  decode: {beam_size: 3, max_length: 32}
  sweep: &two-trials
    variants: {bass: {}, no-graph: {model.kind: seq2seq}}

NeuS:
  data:
    root: ${oc.env:DATA}/neus
    train: {limit: 200}
    validation: {limit: 24}
    test: {limit: 40}
    max_source_tokens: 512
    max_target_tokens: 128
  model: {backbone: google-t5/t5-small}
  train: {steps: 12, batch_size: 8}
  decode: {beam_size: 3, min_length: 60, max_length: 128}
  sweep: *two-trials
  resources: {train: {cpus: 1}}

windows, 3,000 tokens:
  data:
    root: ${oc.env:DATA}/peps
    train: {limit: 16}
    validation: {limit: 4}
    test: {limit: 8}
    max_source_tokens: 3000
    max_target_tokens: 160
  model: {backbone: google-t5/t5-small, long_input: windows}
  train: {steps: 4, batch_size: 4}
  decode: {beam_size: 3, min_length: 100, max_length: 160, batch_tokens: 15000}
  sweep: *two-trials
  resources: {train: {cpus: 1}}

CoreNLP with its coreference:
  data:
    root: ${oc.env:DATA}/neus
    train: {limit: 400}
    validation: {limit: 8}
    test: {limit: 8}
    max_source_tokens: 512
    max_target_tokens: 16
  graph: {parser: corenlp, coref: parser}
  model: {backbone: google-t5/t5-small}
  train: {steps: 1, batch_size: 2}
  decode: {beam_size: 1, max_length: 8}
