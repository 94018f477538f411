"""The neural frame parser: it rescores the lexicon's proposals in their sentence's context.

Beside the letters of `nets`, shapes are written with these:

    N  words                    C  candidate targets    P  predicates: targets with their frames
    L  words of the longest     F  candidates' frames   R  roles: elements of the largest frame
    Q  spans, of each predicate in turn
"""
