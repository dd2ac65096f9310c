import pytest

from curbside.knowledge_base import KnowledgeBase
from curbside.knowledge_base.lexical import by_keyword


@pytest.mark.real
def test_glossary_search(config):
    knowledge = KnowledgeBase(config)
    assert knowledge.search("fluid around the lung blunting the costophrenic angle")[0].title == "Pleural effusion"
    assert {hit.collection for hit in knowledge.search("nodule", collection="dermatology")} == {"dermatology"}
    assert knowledge.search("how to bake sourdough bread") == []


@pytest.mark.parametrize("size", [0, 1, 2])
def test_bm25_in_a_tiny_corpus(size):
    texts = dict([("a", "itchy rash"), ("b", "broken rib")][:size])
    assert by_keyword("rash", texts) == ["a"][:size]
