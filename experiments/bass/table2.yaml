# Table 2: WikiSUM. The paper's RoBERTaS2S row is a 1,600-token run, so it is also run here at
# BASS's own lengths. The paper says that TransS2S does best at 800; BERTS2S's length is our choice.
# Its "summary-level" R-L is very probably rougeL, here and in Tables 4 and 5: check that our Lead
# lines up with the paper's.
name: bass-table2
extends: base.yaml

evaluate:
  baselines: [lead, lexrank]
  reference: RoBERTaS2S
  published:
    Lead: {rouge1: 38.22, rouge2: 16.85, rougeL: 26.89}
    LexRank: {rouge1: 36.12, rouge2: 11.67, rougeL: 22.5}
    TransS2S: {rouge1: 40.56, rouge2: 25.35, rougeL: 34.73, bertscore: 25.43}
    T-DMCA: {rouge1: 40.77, rouge2: 25.60, rougeL: 34.90}
    HT: {rouge1: 41.53, rouge2: 26.52, rougeL: 35.76, bertscore: 25.62}
    BERTS2S: {rouge1: 41.49, rouge2: 25.73, rougeL: 35.59}
    RoBERTaS2S (1600): {rouge1: 42.05, rouge2: 27.00, rougeL: 36.56, bertscore: 29.13}
    GraphSum: {rouge1: 42.99, rouge2: 27.83, rougeL: 37.36, bertscore: 29.69}
    BASS (2400): {rouge1: 43.65, rouge2: 28.55, rougeL: 37.85, bertscore: 31.91}
    BASS (3000): {rouge1: 44.33, rouge2: 28.38, rougeL: 37.87, bertscore: 31.71}

sweep:
  variants:
    BASS: {}
    RoBERTaS2S: {model.kind: seq2seq}
    BERTS2S:
      model: {kind: seq2seq, backbone: google-bert/bert-base-uncased}
      data.max_source_tokens: 1600
    TransS2S:
      model: {kind: seq2seq, pretrained: false, encoder_layers: 6}
      data.max_source_tokens: 800
    random-nodes: {graph.nodes: random}
    positive: {graph.builder: oracle}
  grid:
    data.max_source_tokens: [1600, 2400, 3000]
