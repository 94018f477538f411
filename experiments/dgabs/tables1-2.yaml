# Tables 1 and 2: one model, scored on Gigaword (F1) and on DUC-2004 (recall at 75 bytes).
name: dgabs-tables1-2
extends: base.yaml

data:
  tests:
    duc2004: {path: DUC2004, protocol: duc2004}

evaluate:
  published:
    Open-NMT: {rouge1: 36.73, rouge2: 17.86, rougeL: 33.68}
    Re3Sum: {rouge1: 37.04, rouge2: 19.03, rougeL: 34.46}
    BiSET: {rouge1: 39.11, rouge2: 19.78, rougeL: 36.87}
    BERTShare: {rouge1: 38.13, rouge2: 19.81, rougeL: 35.62}
    ERNIE-GEN: {rouge1: 39.25, rouge2: 20.25, rougeL: 36.53}
    ProphetNet: {rouge1: 39.55, rouge2: 20.27, rougeL: 36.57}
    DG-ABS: {rouge1: 41.94, rouge2: 23.58, rougeL: 38.97}
  test_published:
    duc2004:
      Featseq2seq: {rouge1: 28.61, rouge2: 9.42, rougeL: 25.24}
      SEASS: {rouge1: 29.21, rouge2: 9.56, rougeL: 25.51}
      ERAML: {rouge1: 29.33, rouge2: 10.24, rougeL: 25.24}
      GLEAM: {rouge1: 29.51, rouge2: 9.78, rougeL: 25.60}
      DG-ABS: {rouge1: 30.03, rouge2: 10.71, rougeL: 26.05}

sweep:
  variants:
    dgabs: {}
    no-graph: {model.kind: seq2seq}
    random-nodes: {graph.nodes: random}
    positive: {graph.builder: oracle}
