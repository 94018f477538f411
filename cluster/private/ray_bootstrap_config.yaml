{}  # see sitecustomize.py
