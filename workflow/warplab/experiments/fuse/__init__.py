"""How much faster are independent kernels when they run as one?"""
