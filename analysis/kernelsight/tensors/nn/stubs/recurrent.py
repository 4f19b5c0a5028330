"""Recurrent layers. The weights of all their layers and directions are kept as one flat parameter."""

from torch import _kernelsight as native
from torch import nn


class RNNBase(nn.Module):
    def __init__(
        self,
        input_size,
        hidden_size,
        num_layers=1,
        bias=True,
        batch_first=False,
        dropout=0.0,
        bidirectional=False,
        proj_size=0,
        device=None,
        dtype=None,
    ):
        self.input_size = input_size
        self.hidden_size = hidden_size
        self.num_layers = num_layers
        self.bias = bias
        self.batch_first = batch_first
        self.dropout = dropout
        self.bidirectional = bidirectional
        self.proj_size = proj_size
        self._directions = directions = 2 if bidirectional else 1
        self._output_size = output_size = proj_size if proj_size else hidden_size
        rows = self._gates * hidden_size
        inputs = input_size + (num_layers - 1) * directions * output_size
        each_layer = rows * output_size + proj_size * hidden_size
        self._matrices = native.parameter((directions * (rows * inputs + num_layers * each_layer),), dtype)
        self._biases = native.parameter((directions * num_layers * 2 * rows,), dtype) if bias else None

    def flatten_parameters(self):
        pass

    def forward(self, input, hx=None):
        sizes = (self.input_size, self.hidden_size, self._output_size, self.num_layers, self._directions)
        return native.recur(self.mode, input, hx, sizes, self.batch_first, self._matrices, self._biases)


class RNN(RNNBase):
    mode, _gates = "RNN", 1

    def __init__(self, input_size, hidden_size, num_layers=1, nonlinearity="tanh", *args, **kwargs):
        super().__init__(input_size, hidden_size, num_layers, *args, **kwargs)
        self.nonlinearity = nonlinearity


class LSTM(RNNBase):
    mode, _gates = "LSTM", 4


class GRU(RNNBase):
    mode, _gates = "GRU", 3


class _Cell(nn.Module):
    def __init__(self, input_size, hidden_size, bias=True, device=None, dtype=None):
        self.input_size = input_size
        self.hidden_size = hidden_size
        self.bias = bias
        rows = self._gates * hidden_size
        self.weight_ih = native.parameter((rows, input_size), dtype)
        self.weight_hh = native.parameter((rows, hidden_size), dtype)
        self.bias_ih = native.parameter((rows,), dtype) if bias else None
        self.bias_hh = native.parameter((rows,), dtype) if bias else None

    def forward(self, input, hx=None):
        return native.step(self._mode, input, hx, self.weight_ih, self.weight_hh, self.bias_ih, self.bias_hh)


class RNNCell(_Cell):
    _mode, _gates = "RNN", 1

    def __init__(self, input_size, hidden_size, bias=True, nonlinearity="tanh", device=None, dtype=None):
        super().__init__(input_size, hidden_size, bias, device, dtype)


class LSTMCell(_Cell):
    _mode, _gates = "LSTM", 4


class GRUCell(_Cell):
    _mode, _gates = "GRU", 3
