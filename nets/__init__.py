"""Arrays to summaries: models, training and search, on torch and transformers alone.

Shapes are written with these letters throughout:

    B  sources in a batch       S  source tokens        D  model width
    K  beams per source         T  target tokens        H  attention heads
    N  nodes, supernode first   E  edges                W  width of one head
    V  vocabulary               M  node-subword links

Masks are boolean, and true where attention is allowed.
"""
