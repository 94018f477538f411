# Table 4: what the graph's structure adds, on WikiSUM at 800 tokens. On a complete graph
# propagation only scales the scores by 1 − ω, so that ablation is also run with p = 0.
name: bass-table4
extends: base.yaml

data:
  max_source_tokens: 800

evaluate:
  reference: full
  published:
    Full model: {rouge1: 42.29, rouge2: 27.19, rougeL: 36.46, bertscore: 30.62}
    w/o structure: {rouge1: 41.86, rouge2: 27.06, rougeL: 36.43, bertscore: 29.84}
    + w/o merging: {rouge1: 41.56, rouge2: 26.61, rougeL: 35.93, bertscore: 29.15}

sweep:
  variants:
    full: {}
    no-structure: {graph.edges: complete}
    no-structure-p0: {graph.edges: complete, model.propagation_steps: 0}
    no-structure-no-merging: {graph.edges: complete, graph.merge_phrases: false}
    no-graph: {model.kind: seq2seq}
    random-nodes: {graph.nodes: random}
    positive: {graph.builder: oracle}
    positive-edges: {graph.builder: oracle-edges}
