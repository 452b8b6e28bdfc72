"""The layers that spare work in a loop over words, against PyTorch's own."""

import pytest
import torch
from torch import nn

from posvc.models.batch import within
from posvc.models.recurrent import RepeatedCell, SteppingLstm


def with_gradients(outputs, inputs, layer):
    return outputs, torch.autograd.grad(outputs.sin().sum(), [inputs, *layer.parameters()])


@pytest.mark.parametrize("lengths", [[2, 5, 1, 4], [5, 5], [3, 1]])
def test_an_lstm_that_skips_padding_is_the_fused_one_at_real_positions(lengths):
    torch.manual_seed(0)
    lstm, real = SteppingLstm(3, 4).double(), within(torch.tensor(lengths), 5)
    inputs = torch.randn(len(lengths), 5, 3, dtype=torch.float64, requires_grad=True)
    torch.testing.assert_close(
        with_gradients(lstm.whole(inputs, real)[real], inputs, lstm),
        with_gradients(lstm(inputs)[0][real], inputs, lstm),
    )


def test_a_repeated_cell_is_the_cell_while_rows_drop_out():
    torch.manual_seed(0)
    cell = nn.LSTMCell(3, 4).double()
    inputs = torch.randn(9, 3, dtype=torch.float64, requires_grad=True)

    def unrolled(advance):
        hidden = memory = inputs.new_ones(4, 4)
        states = []
        for words in inputs.split([4, 4, 1]):
            hidden, memory = advance(words, (hidden[: len(words)], memory[: len(words)]))
            states.append(hidden)
        return with_gradients(torch.cat(states), inputs, cell)

    torch.testing.assert_close(unrolled(RepeatedCell(*cell.parameters())), unrolled(cell))
