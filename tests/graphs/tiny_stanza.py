"""A real Stanza pipeline, trained in seconds, that is right on sentences like its own."""

import dataclasses
import json
from itertools import product

import torch
from stanza.models import lemmatizer, parser, tagger, tokenizer
from stanza.models.coref.config import Config
from stanza.models.coref.model import CorefModel
from transformers import BertConfig, BertModel, BertTokenizer

from tests.graphs.treebanks import conllu

NAMES = {"Ada": "She", "Bob": "He"}
VERBS = ("won", "lost")
NOUNS = ("prize", "race", "game")
SENTENCES = [
    f"{subject}/{'PROPN' if subject in NAMES else 'PRON'}/2/nsubj {verb}/VERB/0/root "
    f"the/DET/4/det {noun}/NOUN/2/obj/SpaceAfter=No ./PUNCT/2/punct"
    for verb, noun, subject in product(VERBS, NOUNS, [*NAMES, *NAMES.values()])
]
PROCESSORS = ("tokenize", "pos", "lemma", "depparse", "coref")


def train(folder):
    treebank = folder / "train.conllu"
    treebank.write_text(conllu(*SENTENCES).removeprefix("# newdoc\n"))
    _train_tokenizer(folder, treebank)
    files = ["--train_file", treebank, "--eval_file", treebank]
    network = """--lang en --no_pretrain --no_char --word_cutoff 0 --no_second_optim --optim adam
        --lr 0.02 --hidden_dim 32 --deep_biaff_hidden_dim 16 --word_emb_dim 16 --tag_emb_dim 8
        --num_layers 1 --dropout 0 --word_dropout 0 --max_steps 60 --eval_interval 60
        --augment_nopunct 0"""
    _run(tagger, folder, "pos", files, f"{network} --composite_deep_biaff_hidden_dim 16")
    _run(parser, folder, "depparse", files, f"{network} --no_checkpoint")
    _run(lemmatizer, folder, "lemma", files, "--dict_only")
    _train_coreference(folder)
    english = {name: {"tiny": {}} for name in PROCESSORS}
    english["packages"] = {"default": dict.fromkeys(PROCESSORS, "tiny")}
    (folder / "resources.json").write_text(json.dumps({"en": english}))


def _run(trainer, folder, name, files, options):
    target = ["--save_dir", folder / "en" / name, "--save_name", "tiny.pt"]
    common = ["--shorthand", "en_tiny", "--seed", 1, "--cpu"]
    trainer.main([*map(str, files + target + common), *options.split()])


def _train_tokenizer(folder, treebank):
    """Each character is labelled 1 at a word's end and 2 at a sentence's."""
    texts, labels = [], []
    for sentence in SENTENCES:
        *words, _ = [word.split("/")[0] for word in sentence.split()]
        texts.append(" ".join(words) + ".")
        labels.append("0".join("0" * (len(word) - 1) + "1" for word in words) + "2")
    text, label, mwt = folder / "train.txt", folder / "train.labels", folder / "mwt.json"
    text.write_text(" ".join(texts))
    label.write_text("0".join(labels))
    mwt.write_text("[]")
    files = ["--txt_file", text, "--label_file", label, "--dev_txt_file", text]
    files += ["--dev_label_file", label, "--dev_conll_gold", treebank, "--mwt_json_file", mwt]
    files += ["--conll_file", folder / "tokenized.conllu"]
    options = """--lang en --emb_dim 16 --hidden_dim 16 --lr 0.02 --steps 80 --eval_steps 80
        --batch_size 8 --max_seqlen 100 --dropout 0 --unit_dropout 0 --no_use_mwt"""
    _run(tokenizer, folder, "tokenize", files, options)


def _train_coreference(folder):
    """Over a random BERT: a pronoun refers to the name that opens the sentence before."""
    torch.manual_seed(1)
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "the", ".", *VERBS, *NOUNS]
    vocabulary = {word: i for i, word in enumerate([*words, *NAMES, *NAMES.values()])}
    BertTokenizer(vocabulary, do_lower_case=False).save_pretrained(folder / "bert")
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    BertModel(BertConfig(vocab_size=len(vocabulary), **sizes)).save_pretrained(folder / "bert")

    unset = {field.name: 0 for field in dataclasses.fields(Config)}
    settings = {
        "device": "cpu", "bert_model": str(folder / "bert"), "bert_window_size": 512,
        "embedding_size": 8, "sp_embedding_size": 64, "a_scoring_batch_size": 512,
        "hidden_size": 32, "n_hidden_layers": 1, "rough_k": 10, "tokenizer_kwargs": {},
        "bce_loss_weight": 0.5, "max_train_len": 512,
    }  # fmt: skip
    model = CorefModel(config=Config(**unset | settings), build_optimizers=False)
    documents = []
    for (name, pronoun), verb, noun in product(NAMES.items(), VERBS, NOUNS):
        words = f"{name} won the prize . {pronoun} {verb} the {noun} .".split()
        document = {"document_id": "wb", "cased_words": words, "sent_id": [0] * 5 + [1] * 5}
        gold = {"word_clusters": [[0, 5]], "head2span": [(0, 0, 1), (5, 5, 6)]}
        documents.append(model.build_doc(document) | gold)
    modules = [module for name, module in model.trainable.items() if name != "bert"]
    optimizer = torch.optim.Adam([p for module in modules for p in module.parameters()], 0.003)
    model.training = True
    for document in documents * 10:
        result = model.run(document)
        loss = model._coref_criterion(result.coref_scores, result.coref_y)
        for side in (0, 1):
            loss += model._span_criterion(result.span_scores[:, :, side], result.span_y[side])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    model.save_weights(str(folder / "en" / "coref" / "tiny.pt"), save_optimizers=False)
