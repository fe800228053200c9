"""How much faster is a kernel compiled for the arguments and geometry of its launch?"""
