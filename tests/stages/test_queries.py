import json

import numpy as np

from hvf.running.by_record import RecordQuery


def test_the_sum_over_records_is_the_same_to_the_last_bit_in_any_batch(load):
    rng = np.random.default_rng(0)
    records = {
        f"r{k}": {"inputs": {"x": {"values": [1, 2]}}, "outputs": {"y": {"values": rng.random(2).tolist()}}}
        for k in range(40)
    }
    study = {
        "data": records,
        "noise": {"y": {"sigma": 1}},
        "parameters": {"a": {"normal": {"mean": 0, "sd": 1}}},
        "model": {"kind": "equations", "outputs": {"y": "a * x"}},
    }
    problem, z = load(json.dumps(study)).classes[0].problem, rng.standard_normal((16, 1))
    together = RecordQuery(0)(problem, z).rows.sum(axis=1)
    alone = [RecordQuery(0)(problem, row[None]).rows.sum(axis=1)[0] for row in z]
    assert together.tolist() == alone
