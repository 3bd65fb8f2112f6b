"""Clients that others wrote get answers from `wayside serve`."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from rdflib import Graph, Literal, URIRef
from rdflib.plugins.stores.sparqlstore import SPARQLStore
from SPARQLWrapper import CSV, JSON, POST, SPARQLWrapper

BUSES = "SELECT ?bus WHERE { ?bus a <urn:wayside:cits#Bus> }"
BUS = "urn:wayside:data#bus1"


@pytest.fixture(scope="module")
def endpoint():
    command = [Path(sys.executable).with_name("wayside"), "serve", "--data", "demo", "--listen", "127.0.0.1:0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        yield next(found[0] for line in server.stderr if (found := re.search(r"http://\S+/", line))) + "sparql"
        server.terminate()


def test_rdflib_reads_it_as_a_graph(endpoint):
    graph = Graph(SPARQLStore(endpoint), identifier=URIRef("urn:x-rdflib:default"))
    assert [row.bus for row in graph.query(BUSES)] == [URIRef(BUS)]
    assert graph.query("ASK { ?lane a <urn:wayside:cits#Lane> }").askAnswer
    assert list(graph.objects(URIRef(BUS), URIRef("urn:wayside:cits#vehicleLength"))) == [Literal(12)]


def test_sparqlwrapper_gets_json_and_csv(endpoint):
    client = SPARQLWrapper(endpoint, returnFormat=JSON)
    client.setQuery(BUSES)
    assert client.queryAndConvert()["results"]["bindings"] == [{"bus": {"type": "uri", "value": BUS}}]
    client.setMethod(POST)
    client.setReturnFormat(CSV)
    assert client.queryAndConvert().decode().split() == ["bus", BUS]
