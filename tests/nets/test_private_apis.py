"""Each undocumented API of torch, transformers and peft that `nets` relies on.

A failure here means that the library has changed, and names the module that must follow it.
"""

import inspect
from importlib import import_module

import pytest
import torch
from peft import LoraConfig, inject_adapter_in_model
from torch import nn
from transformers import AutoConfig, AutoModel


def parameters(function):
    return list(inspect.signature(function).parameters)


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="torch has no oneDNN")
def test_onednn_packs_a_weight_and_multiplies_by_it():
    """For nets/modules/kernels.py."""
    x, weight, bias = torch.randn(2, 8), torch.randn(4, 8), torch.randn(4)
    packed = torch.ops.mkldnn._reorder_linear_weight(weight, len(x))
    product = torch.ops.mkldnn._linear_pointwise(x, packed, bias, "none", [], "")
    torch.testing.assert_close(product, x @ weight.T + bias)


def test_no_init_weights_draws_no_random_numbers():
    """For nets/models/folder.py and nets/models/tagger/folder.py."""
    from transformers.initialization import no_init_weights

    state = torch.get_rng_state()
    with no_init_weights():
        nn.Linear(4, 4)
    assert torch.equal(torch.get_rng_state(), state)


def test_activations_are_found_by_a_configs_name_for_them():
    """For nets/modules/layers.py."""
    from transformers.activations import get_activation

    x = torch.randn(5)
    torch.testing.assert_close(get_activation("gelu_new")(x), nn.GELU("tanh")(x))


@pytest.mark.parametrize(
    ("family", "name"),
    [
        ("bart", "BartEncoder"),
        ("pegasus", "PegasusEncoder"),
        ("led", "LEDEncoder"),
        ("longt5", "LongT5Stack"),
        ("t5", "T5Stack"),
    ],
)
def test_an_encoder_is_built_from_a_config_alone(backbones, family, name):
    """For nets/backbones."""
    encoder = getattr(import_module(f"transformers.models.{family}.modeling_{family}"), name)
    config = AutoConfig.from_pretrained(backbones(family))
    assert isinstance(encoder(config).get_input_embeddings(), nn.Embedding)
    assert {"input_ids", "attention_mask"} <= {*parameters(encoder.forward)}


@pytest.mark.parametrize(("family", "inputs"), [("t5", ["wi"]), ("flan-t5", ["wi_0", "wi_1"])])
def test_a_t5_block_has_the_modules_that_our_forward_pass_calls(backbones, family, inputs):
    """For nets/backbones/t5_encoder.py."""
    from transformers.models.t5.modeling_t5 import T5Stack

    stack = T5Stack(AutoConfig.from_pretrained(backbones(family)))
    first, second = stack.block[0].layer
    for module, names in [
        (stack, ["embed_tokens", "dropout", "final_layer_norm"]),
        (first, ["SelfAttention", "layer_norm", "dropout"]),
        (first.SelfAttention, ["q", "k", "v", "o"]),
        (second, ["DenseReluDense", "layer_norm", "dropout"]),
        (second.DenseReluDense, [*inputs, "act", "dropout", "wo"]),
    ]:
        assert {*names} <= dict(module.named_children()).keys()
    assert first.SelfAttention.compute_bias(5, 5).shape == (1, first.SelfAttention.n_heads, 5, 5)


@pytest.mark.parametrize("family", ["longt5", "longt5-local"])
def test_longt5s_attention_is_a_layers_first_child_and_holds_its_dropout_rate(backbones, family):
    """For nets/backbones/long_t5.py."""
    from transformers.models.longt5.modeling_longt5 import LongT5Stack

    stack = LongT5Stack(AutoConfig.from_pretrained(backbones(family), dropout_rate=0.25))
    assert next(stack.block[0].layer[0].children()).dropout == 0.25


@pytest.mark.parametrize("family", ["bert", "roberta"])
def test_berts_embeddings_and_layers_run_on_their_own(backbones, family):
    """For nets/models/tagger/encoder.py."""
    model = AutoModel.from_config(AutoConfig.from_pretrained(backbones(family)))
    ids = torch.tensor([[5, 6, 7]])
    states = model.embeddings(ids, position_ids=ids)
    mask = torch.ones(1, 1, 3, 3, dtype=torch.bool)
    assert model.encoder.layer[0](states, mask).shape == states.shape == (1, 3, 32)


def test_peft_names_an_adapted_layers_weights_as_our_saved_models_do():
    """For nets/modules/lora.py."""
    model = nn.ModuleDict({"layer": nn.Linear(4, 4, bias=False)})
    inject_adapter_in_model(LoraConfig(r=2, target_modules=["layer"]), model)
    assert dict(model.named_parameters()).keys() == {
        "layer.base_layer.weight",
        "layer.lora_A.default.weight",
        "layer.lora_B.default.weight",
    }
