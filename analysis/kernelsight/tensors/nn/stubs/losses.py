"""Losses and distances."""

from torch import nn
from torch.nn import functional as F


class _Loss(nn.Module):
    def __init__(self, size_average=None, reduce=None, reduction="mean", *args, **kwargs):
        self._registered = []
        self.reduction = reduction if reduce is None else "mean" if reduce else "none"

    def forward(self, input, target):
        return self._loss(input, target, reduction=self.reduction)


class _WeightedLoss(_Loss):
    def __init__(self, weight=None, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.register_buffer("weight", weight)


class _MarginLoss(_Loss):
    def __init__(self, margin=0.0, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.margin = margin


class _ClassLoss(_WeightedLoss):
    def __init__(
        self,
        weight=None,
        size_average=None,
        ignore_index=-100,
        reduce=None,
        reduction="mean",
        label_smoothing=0.0,
    ):
        super().__init__(weight, size_average, reduce, reduction)
        self.ignore_index = ignore_index
        self.label_smoothing = label_smoothing

    def forward(self, input, target):
        return self._loss(input, target, self.weight, reduction=self.reduction)


class L1Loss(_Loss):
    _loss = F.l1_loss


class MSELoss(_Loss):
    _loss = F.mse_loss


class SmoothL1Loss(_Loss):
    _loss = F.smooth_l1_loss


class KLDivLoss(_Loss):
    _loss = F.kl_div


class SoftMarginLoss(_Loss):
    _loss = F.soft_margin_loss


class BCELoss(_WeightedLoss):
    _loss = F.binary_cross_entropy


class BCEWithLogitsLoss(_WeightedLoss):
    def __init__(self, weight=None, size_average=None, reduce=None, reduction="mean", pos_weight=None):
        super().__init__(weight, size_average, reduce, reduction)
        self.register_buffer("pos_weight", pos_weight)

    def forward(self, input, target):
        return F.binary_cross_entropy_with_logits(
            input, target, pos_weight=self.pos_weight, reduction=self.reduction
        )


class HingeEmbeddingLoss(_MarginLoss):
    _loss = F.hinge_embedding_loss


class NLLLoss(_ClassLoss):
    _loss = F.nll_loss


class CrossEntropyLoss(_ClassLoss):
    _loss = F.cross_entropy


class HuberLoss(_Loss):
    def __init__(self, reduction="mean", delta=1.0):
        self.reduction = reduction
        self.delta = delta

    def forward(self, input, target):
        return F.huber_loss(input, target, reduction=self.reduction)


class MarginRankingLoss(_MarginLoss):
    def forward(self, input1, input2, target):
        return F.margin_ranking_loss(input1, input2, target, reduction=self.reduction)


class CosineEmbeddingLoss(_MarginLoss):
    def forward(self, input1, input2, target):
        return F.cosine_embedding_loss(input1, input2, target, reduction=self.reduction)


class TripletMarginLoss(_Loss):
    def __init__(
        self, margin=1.0, p=2.0, eps=1e-6, swap=False, size_average=None, reduce=None, reduction="mean"
    ):
        self.margin = margin
        self.p = p
        self.eps = eps
        self.swap = swap
        self.size_average = size_average
        self.reduce = reduce
        self.reduction = reduction

    def forward(self, anchor, positive, negative):
        return F.triplet_margin_loss(anchor, positive, negative, reduce=self.reduce, reduction=self.reduction)


class TripletMarginWithDistanceLoss(_Loss):
    def __init__(self, *, distance_function=None, margin=1.0, swap=False, reduction="mean"):
        super().__init__(reduction=reduction)
        self.distance_function = PairwiseDistance() if distance_function is None else distance_function

    def forward(self, anchor, positive, negative):
        near, far = self.distance_function(anchor, positive), self.distance_function(anchor, negative)
        return F.l1_loss(near, far, reduction=self.reduction)


class PoissonNLLLoss(_Loss):
    _loss = F.poisson_nll_loss

    def __init__(
        self, log_input=True, full=False, size_average=None, eps=1e-8, reduce=None, reduction="mean"
    ):
        super().__init__(size_average, reduce, reduction)


class GaussianNLLLoss(_Loss):
    def __init__(self, *, full=False, eps=1e-6, reduction="mean"):
        super().__init__(reduction=reduction)

    def forward(self, input, target, var):
        return F.gaussian_nll_loss(input, target, var, reduction=self.reduction)


class MultiMarginLoss(_WeightedLoss):
    _loss = F.multi_margin_loss

    def __init__(self, p=1, margin=1.0, *args, **kwargs):
        super().__init__(*args, **kwargs)


class MultiLabelMarginLoss(_Loss):
    _loss = F.multilabel_margin_loss


class MultiLabelSoftMarginLoss(_WeightedLoss):
    _loss = F.multilabel_soft_margin_loss


class CosineSimilarity(nn.Module):
    def __init__(self, dim=1, eps=1e-8):
        self.dim = dim
        self.eps = eps

    def forward(self, x1, x2):
        return F.cosine_similarity(x1, x2, self.dim)


class PairwiseDistance(nn.Module):
    def __init__(self, p=2.0, eps=1e-6, keepdim=False):
        self.p = p
        self.eps = eps
        self.keepdim = keepdim

    def forward(self, x1, x2):
        return F.pairwise_distance(x1, x2, keepdim=self.keepdim)
