# Table 5: ablations on WikiSUM at 1,600 tokens. The last four variants are our controls.
name: bass-table5
extends: base.yaml

evaluate:
  reference: full
  published:
    Full model: {rouge1: 43.40, rouge2: 28.50, rougeL: 37.71, bertscore: 31.64}
    w/o shortcut: {rouge1: 42.50, rouge2: 27.97, rougeL: 37.23, bertscore: 31.10}
    w/o supernode: {rouge1: 42.93, rouge2: 28.08, rougeL: 37.42, bertscore: 31.15}
    w/o graph-prop: {rouge1: 42.84, rouge2: 28.14, rougeL: 37.42, bertscore: 31.33}
    w/o graph: {rouge1: 42.05, rouge2: 27.00, rougeL: 36.56, bertscore: 29.13}

sweep:
  variants:
    full: {}
    no-shortcut: {graph.shortcut_edges: false}
    no-supernode: {graph.supernode: false}
    no-graph-prop: {model.propagation_steps: 0}
    no-graph: {model.kind: seq2seq}
    shuffled-edges: {graph.edges: shuffled}
    random-nodes: {graph.nodes: random}
    positive: {graph.builder: oracle}
    positive-edges: {graph.builder: oracle-edges}
