from assay_kernels.opencl.chain import ChainKernels, Coin


class Kernels(ChainKernels):
    coin = Coin.ANIMECOIN
