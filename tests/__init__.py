import os

# As the command does, before NumPy loads. Idle BLAS threads spin on the other tests' cores.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
