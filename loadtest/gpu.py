"""Checks a GPU's output against the CPU's, and times serving, reranking and training on it.

python -m loadtest.gpu [--student NAME] [--device cpu]
"""

from loadtest.bench.run import main

if __name__ == "__main__":
    main(["device", "best", "student", "pytorch", "training"], device="cuda")
