# Table 3: BIGPATENT at 1,024 tokens. The paper quotes its BART and PEGASUS rows from others; here
# they are fine-tuned with our default schedule.
name: bass-table3
extends: base.yaml

data:
  root: ../../data/bigpatent
  max_source_tokens: 1024

evaluate:
  baselines: [lead, lexrank, oracle]
  reference: RoBERTaS2S
  published:
    Lead: {rouge1: 31.27, rouge2: 8.75, rougeLsum: 26.18}
    ORACLE: {rouge1: 43.56, rouge2: 16.91, rougeLsum: 36.52}
    LexRank: {rouge1: 35.99, rouge2: 11.14, rougeLsum: 29.60}
    Seq2Seq: {rouge1: 28.74, rouge2: 7.87, rougeLsum: 24.66}
    Pointer: {rouge1: 30.59, rouge2: 10.01}
    Pointer+cov: {rouge1: 33.14, rouge2: 11.63, rougeLsum: 28.55}
    FastAbs: {rouge1: 37.12, rouge2: 11.87, rougeLsum: 32.45}
    TLM: {rouge1: 36.41, rouge2: 11.38}
    TransS2S: {rouge1: 34.93, rouge2: 9.86, rougeLsum: 29.92, bertscore: 9.42}
    RoBERTaS2S: {rouge1: 43.62, rouge2: 18.62, rougeLsum: 37.86, bertscore: 18.18}
    BART: {rouge1: 45.83, rouge2: 19.53}
    Pegasus-base: {rouge1: 43.55, rouge2: 20.43}
    BASS: {rouge1: 45.04, rouge2: 20.32, rougeLsum: 39.21, bertscore: 20.13}

sweep:
  variants:
    BASS: {}
    RoBERTaS2S: {model.kind: seq2seq}
    TransS2S:
      model: {kind: seq2seq, pretrained: false, encoder_layers: 6}
    BART:
      model: {kind: seq2seq, backbone: facebook/bart-large}
      train: &fine-tuning {schedule: linear, pretrained: null, new: null, clip_norm: 1}
    PEGASUS:
      model: {kind: seq2seq, backbone: google/pegasus-large}
      train: *fine-tuning
    random-nodes: {graph.nodes: random}
    positive: {graph.builder: oracle}
