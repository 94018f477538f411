# Figure 4: novel n-grams on WikiSUM. To set HT's or GraphSum's summaries beside these, add
# evaluate.predictions.GraphSum=FILE.
name: bass-figure4
extends: base.yaml

evaluate:
  metrics: [rouge, novel_ngrams]
  reference: RoBERTaS2S

sweep:
  variants:
    BASS: {}
    RoBERTaS2S: {model.kind: seq2seq}
    random-nodes: {graph.nodes: random}
    positive: {graph.builder: oracle}
