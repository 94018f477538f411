# Tables 1 and 2: one model, scored on Gigaword (F1) and on DUC-2004 (recall at 75 bytes).
# The figures below are Table 1's. On DUC-2004 the paper gives DG-ABS 30.03, 10.71 and 26.05.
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
