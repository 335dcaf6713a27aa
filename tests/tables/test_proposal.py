import re

import pandas as pd

from synth_assets.config import load_config
from synth_assets.tables.ingest import ingest
from synth_assets.tables.proposal import propose_config


def roles(config):
    schema = ingest(config.source, config).schema
    return {column.name: (column.is_label, column.is_modelled) for column in schema.columns}, schema.location


def test_the_proposal_means_the_same_with_its_lines_uncommented(saved, shops):
    odd = {"kind": 'a"b: #c', "rent": "面積", "visits": "true", "opened": "two\nlines"}
    text = propose_config(saved(shops.rename(columns=odd).to_csv(index=False)))
    assert re.search(r"# zip: code +# named as a code", text)
    uncommented = re.sub(r"(?m)^(  )?# (?(1)|(?=location:|privacy:))", r"\1", text)
    config = load_config(saved(uncommented, "set.yaml"))
    assert set(config.columns) == {*odd.values(), "zip"}
    assert roles(config) == roles(load_config(saved(text, "proposed.yaml")))


def test_every_open_question_is_marked_and_can_be_answered(saved):
    frame = pd.DataFrame({"x": [181072, 181025], "y": [333611, 333558], "on": ["01/02/2024", "03/04/2024"]})
    text = propose_config(saved(frame.to_csv(index=False)))
    assert text.count("OPEN QUESTION") == 2
    answered = re.sub(r"(OPEN QUESTION.*\n)# ", r"\1", text).replace("????", "28992")
    assert roles(load_config(saved(answered, "answered.yaml")))[1].crs == "EPSG:28992"
