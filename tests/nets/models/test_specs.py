from dataclasses import fields

import pytest

from nets.models.specs import MODELS, OF_NEW_DECODERS, SHARED
from nets.settings import Augmentation, ModelSettings


def field_names(settings_class):
    return {field.name for field in fields(settings_class)}


@pytest.mark.parametrize("kind", MODELS)
def test_a_spec_names_only_real_fields(kind):
    spec = MODELS[kind]
    assert {*spec.settings, *spec.fixed} <= field_names(ModelSettings)
    assert {*spec.augmentation} <= field_names(Augmentation)
    assert {*spec.idle(ModelSettings(propagation_steps=0))} <= {*spec.settings}


def test_the_names_that_models_read_are_exactly_the_fields_of_the_settings():
    of_specs = {name for spec in MODELS.values() for name in spec.settings}
    assert {*SHARED, *OF_NEW_DECODERS, *of_specs, "options"} == field_names(ModelSettings)


def test_omega_is_idle_only_without_propagation():
    idle = MODELS["bass"].idle
    assert (idle(ModelSettings(propagation_steps=0)), idle(ModelSettings())) == (("omega",), ())
