"""Writes the fuzzers' first inputs, as FOLDER/TARGET/NAME, their dictionary, and the models in FOLDER/served."""

import gzip
import json
import re
import struct
import sys
import zlib
from pathlib import Path

import numpy as np
from safetensors.numpy import load, save
from tritonclient.grpc import service_pb2 as schema

SOURCE = Path(__file__).parents[2]
sys.path.insert(0, str(SOURCE / "tests" / "e2e"))

import small_events  # noqa: E402
from daemon_process import datatype_of, encode_binary  # noqa: E402
from grpc_calls import SERVICE, frame, request_for  # noqa: E402

DATA, HEADERS, RST_STREAM, SETTINGS, PING, WINDOW_UPDATE = 0, 1, 3, 4, 6, 8  # types of HTTP/2's frames
END_STREAM, END_HEADERS = 1, 4  # and their flags


def compact(value):
    return json.dumps(value, separators=(",", ":")).encode()


def detector(name):
    return compact(json.loads((SOURCE / "deploy" / "detectors" / f"{name}.json").read_text()))


def files(first, others):
    """The form that fuzz_write_files reads."""
    return first + b"".join(b"\n==> %s\n%s" % (name.encode(), content) for name, content in others.items())


def network():
    layers = [{"layer_norm": True, "affine": True, "activation": "relu"}, {"event_norm": True, "activation": "tanh"}]
    settings = {
        **small_events.NETWORK,
        "precision": "bf16",
        "undirected": True,
        "edge_features": ["dr", "phislope"],
        "mlps": {"e": layers, "n": [{}], "head": [{}]},
        "stages": [
            {"name": "e1", "mlp": "e", "inputs": ["edge_features", "source(node_features)"]},
            {"name": "x1", "mlp": "n", "inputs": ["sum_in(e1)", "max_both(e1)"]},
            {"name": "logit", "mlp": "head", "inputs": ["product(x1)", "target(x1)", "e1"]},
        ],
    }
    shapes = {"e.0": (2, 5), "e.1": (2, 2), "n.0": (2, 4), "head.0": (1, 6)}
    weights = {f"{name}.weight": np.ones(shape, "f4") for name, shape in shapes.items()}
    weights |= {f"{name}.bias": np.ones(shape[0], "f4") for name, shape in shapes.items()}
    weights |= {name: np.ones(2, "f4") for name in ("e.0.scale", "e.0.shift", "e.1.event_scale", "e.1.event_shift")}
    return settings, {"weights.safetensors": save(weights)}


def gated_network():
    settings, others = network()
    gate = {"name": "gate", "mlp": "gate", "inputs": ["e1"], "drop_below": 0.5}
    first, *rest = settings["stages"]
    settings |= {"precision": "fp32", "cpu_precision": "bf16", "undirected": False, "stages": [first, gate, *rest]}
    settings["mlps"]["gate"] = [{}]
    weights = {"gate.0.weight": np.ones((1, 2), "f4"), "gate.0.bias": np.zeros(1, "f4")}
    return settings, {"weights.safetensors": save(load(others["weights.safetensors"]) | weights)}


def detectors():
    yield from map(detector, ("odd", "itk", "cms"))
    rotations = ",".join(f"rot_{row}{column}" for column in "uvw" for row in "xyz")
    header = f"volume_id,layer_id,module_id,cx,cy,cz,{rotations},module_minhu,module_maxhu,module_hv\n"
    rows = "8,2,1,32,0,0,0,1,0,0,0,1,1,0,0,8,8,36\n8,2,2,0,32,9,-1,0,0,0,0,1,0,1,0,7,8,36\n"
    yield files(detector("trackml"), {"detector.json.csv": (header + rows).encode()})


def track_models():
    """One for each way of building a graph."""
    settings = json.loads((SOURCE / "deploy" / "models" / "gnn_tracks" / "model.json").read_text())
    geometric = {**settings["graph"], "layer_pairs": settings["graph"]["layer_pairs"][:2]}
    embedding = {
        "method": "metric_learning",
        "weights": "embedding",
        "node_features": small_events.NETWORK["node_features"],
        "mlps": {"m": [{}]},
        "stages": [{"name": "place", "mlp": "m", "inputs": ["node_features"]}],
        "radius": 0.1,
        "neighbours": 4,
    }
    others = {
        "d.json": detector("trackml"),
        "map": b"1 2 3 1" + b" 1 -1" * 10 + b"\n",
        "embedding": save({"m.0.weight": np.ones((2, 3), "f4"), "m.0.bias": np.ones(2, "f4")}),
        "net model.json": compact(network()[0]),
        "net weights.safetensors": network()[1]["weights.safetensors"],
    }
    for graph in (geometric, {"method": "module_map", "map": "map"}, embedding):
        yield files(compact(settings | {"detector": "d.json", "network": "net", "graph": graph}), others)


def models():
    yield from track_models()
    for settings, others in (network(), gated_network()):
        yield files(compact(settings), others)
    for name in ("clue_clusters", "echo", "seeds", "seeds_atlas", "seeds_itk"):
        settings = json.loads((SOURCE / "deploy" / "models" / name / "model.json").read_text())
        others = {}
        if "goal" in settings:
            plan = json.loads((SOURCE / "deploy" / "models" / name / "plan.json").read_text())
            del plan["settings"]["middle_zones"][8:]
            others["plan.json"] = compact(plan)
        if "detector" in settings:
            others["d.json"] = detector(Path(settings["detector"]).stem)
            settings["detector"] = "d.json"
        yield files(compact(settings), others)


def cells():
    yield files(
        b"hit_id,ch0,ch1,value\n1,3,4,0.5\n",
        {"e-hits.csv": b"hit_id,x,y,z,volume_id,layer_id,module_id\n1,32,0,0,8,2,7\n"},
    )
    yield b"geometry_id,measurement_id,channel0,channel1,timestamp,value\n576460889742377216,0,3,4,0,0.5\n"
    yield (
        b"volume_id,layer_id,module_id,cx,cy,cz,rot_xu,rot_yu,rot_zu,rot_xv,rot_yv,rot_zv,rot_xw,rot_yw,rot_zw,"
        b"module_minhu,module_maxhu,module_hv,module_t,pitch_u,pitch_v,partner_id\n"
        b"8,2,5,32,0,0,0,1,0,0,0,1,1,0,0,2,2,5,0.1,0.1,10,6\n"
        b"8,2,6,34,0,0,0,0.9992,0.04,0,-0.04,0.9992,1,0,0,2,2,5,0.1,0.1,10,5\n"
    )


def events():
    hits = b"hit_id,x,y,z,volume_id,layer_id,module_id,var_r\n1,32.5,0,-1e1,8,2,7,0.1\n2,-72,3.25,20,8,4,9,0.2\n"
    truth = {
        "e-truth.csv": b"hit_id,particle_id\n1,4503668346847232\n2,0\n",
        "e-particles.csv": b"particle_id,vx,vy,vz,px,py,pz\n4503668346847232,0,0,1,0.5,1,2\n",
    }
    yield files(hits, truth)
    yield files(gzip.compress(hits, mtime=0), truth)
    yield files(b"\xef\xbb\xbfsep=;\r\n" + hits.replace(b",", b";").replace(b".", b",").replace(b"\n", b"\r\n"), truth)
    yield hits.decode().replace(",", "\t").encode("utf-16")
    yield b'# title\n\n"measurement_id","geometry_id",x,y,z\n1,576460889742380032,"1.5",2,3\n,,,,\n'


def write_served(folder):
    settings, weights = network()
    seeds = json.loads((SOURCE / "deploy" / "models" / "seeds" / "model.json").read_text())
    seeds |= {"detector": str(SOURCE.resolve() / "deploy" / "detectors" / "trackml.json"), "phi_bins": 16}
    plain = {kind: {"format": 1, "kind": kind} for kind in ("echo", "clue_clusters")}
    for name, model in {**plain, "seeds": seeds, "net": settings}.items():
        (folder / name).mkdir(parents=True, exist_ok=True)
        (folder / name / "model.json").write_bytes(compact(model))
    (folder / "net" / "weights.safetensors").write_bytes(weights["weights.safetensors"])


def served_events():
    region = {"beam_spot": np.zeros(3, "f4"), "roi": np.array([-2, 2, -3, 3, -99, 99], "f4"), "var_r": np.ones(8, "f4")}
    yield "echo", small_events.payload(5)
    yield "seeds", small_events.hits(2) | region
    yield "net", small_events.graph(3, 4)
    yield (
        "clue_clusters",
        {name: np.arange(6, dtype="f4") for name in ("x", "y", "weight")} | {"layer": np.ones(6, "i4")},
    )


def request(path, body=b"", headers=None):
    """The form that fuzz_request reads."""
    return "\n".join([path, *(f"{name}: {value}" for name, value in (headers or {}).items()), "", ""]).encode() + body


def rest_requests():
    parameters = {"timeout": 10**9, "priority": 2, "binary_data_output": True, "model_hash": None}
    for model, event in served_events():
        path = f"/v2/models/{model}/versions/1/infer"
        body, headers = encode_binary(event, id="7", parameters=parameters)
        yield request(path, body, {**headers, "Content-Length": len(body), "Connect-Timeout-Ms": 90000})
        yield request(path, zlib.compress(body, 0), {**headers, "Content-Encoding": "deflate"})
        inputs = [
            {"name": k, "datatype": datatype_of(v), "shape": v.shape, "data": v.tolist()} for k, v in event.items()
        ]
        outputs = [{"name": "data", "parameters": {"binary_data": False}}] if model == "echo" else []
        yield request(path, compact({"inputs": inputs, "outputs": outputs}), {"X-Request-Id": "a"})
    for path in ("/metrics", "/v2/repository/index", "/v2/models/stats", "/v2/models/net", "/v2/models/net/config"):
        yield request(path, headers={"X-Forwarded-For": "a, b"})


def messages():
    typed = {"FP32": "fp32_contents", "INT32": "int_contents", "INT64": "int64_contents", "UINT8": "uint_contents"}
    for model, event in served_events():
        raw = schema.ModelInferRequest(model_name=model, id="7", parameters={"priority": {"uint64_param": 2}})
        listed = schema.ModelInferRequest(model_name=model, parameters={"note": {"string_param": "a"}})
        for name, array in event.items():
            tensor = {"name": name, "datatype": datatype_of(array), "shape": array.shape}
            raw.inputs.add(**tensor)
            raw.raw_input_contents.append(array.tobytes())
            listed.inputs.add(**tensor, contents={typed[tensor["datatype"]]: array.ravel().tolist()})
        yield SERVICE + "ModelInfer", raw.SerializeToString()
        yield SERVICE + "ModelInfer", listed.SerializeToString()
    for method in ("ModelMetadata", "ModelConfig", "ModelStatistics", "RepositoryIndex"):
        yield SERVICE + method, schema.ModelReadyRequest(name="net").SerializeToString()
    yield "/grpc.health.v1.Health/Check", b""


def protobuf_requests():
    yield from (request(path, message) for path, message in messages())
    output = {"name": "data", "datatype": "UINT8", "shape": [2]}
    parameters = {"device": {"string_param": "cpu"}}
    reply = schema.ModelInferResponse(outputs=[output], raw_output_contents=[b"ab"], parameters=parameters)
    yield request("/", reply.SerializeToString())
    yield request("/", schema.ModelMetadataResponse(name="echo", inputs=[output], outputs=[output]).SerializeToString())


def grpc_requests():
    for path, message in messages():
        for flag, encoding, sent in [
            (0, "gzip", message),
            (1, "gzip", gzip.compress(message, mtime=0)),
            (1, "deflate", zlib.compress(message)),
        ]:
            yield request(path, frame(sent, flag), {"grpc-encoding": encoding, "grpc-timeout": "90S"})


def http2_frame(kind, stream, content=b"", flags=0):
    return struct.pack(">I", len(content))[1:] + struct.pack(">BBI", kind, flags, stream) + content


def http2_call(stream, path, body, content_type="application/grpc"):
    """The headers are plain text, which a mutation can change without breaking it."""
    fields = {":method": "POST", ":scheme": "http", ":authority": "a", ":path": path, "content-type": content_type}
    block = b"".join(b"\0%c%s%c%s" % (len(k), k.encode(), len(v), v.encode()) for k, v in fields.items())
    return [
        http2_frame(HEADERS, stream, block, END_HEADERS),
        http2_frame(DATA, stream, body[:9]),
        http2_frame(DATA, stream, body[9:], END_STREAM),
    ]


def http2_connections():
    """The form that fuzz_http2.c reads."""
    calls = [(path, frame(message)) for path, message in messages()]
    events = b"".join(body for path, body in calls if path.endswith("ModelInfer"))
    questions = b"".join(map(frame, [b"\x3a\0", b"\x22\x0finference.Empty", b"\x1a\x0chealth.proto"]))
    large = frame(request_for("echo", small_events.payload(200_000)).SerializeToString())[:999]
    calls += [(SERVICE + "ModelStreamInfer", events), (SERVICE + "ModelStreamInfer", large), (calls[0][0], large)]
    calls += [("/grpc.reflection.v1.ServerReflection/ServerReflectionInfo", questions), ("/v2", b"", "text/plain")]
    others = [
        http2_frame(RST_STREAM, 3, struct.pack(">I", 8)),
        http2_frame(SETTINGS, 0, struct.pack(">HI", 4, 20)),  # a window of 20 bytes for each stream
        http2_frame(WINDOW_UPDATE, 1, struct.pack(">I", 5000)),
        http2_frame(PING, 0, bytes(8), 1),
    ]
    for number, call in enumerate(calls):
        yield b"\0" + b"".join(http2_call(1, *call))
        interleaved = [each for pair in zip(http2_call(1, *call), http2_call(3, *calls[0])) for each in pair]
        yield bytes([number]) + b"".join(interleaved[:4] + others + interleaved[4:])


def settings_in(folder):
    """Each key of the settings tables in the sources, with its type."""
    text = "".join(path.read_text() for path in sorted((SOURCE / folder).rglob("*.c")))
    return sorted(set(re.findall(r'\{"(\w+)", TD_SETTING_(\w+)', text)))


EXAMPLES = {"BOOL": True, "STRING": "a", "CHOICE": "text", "ARRAY": [], "OBJECT": {}}


def configurations():
    for key, kind in settings_in("server"):
        yield compact({"format": 1, key: EXAMPLES.get(kind, 1)})


def dictionary():
    words = [compact({key: EXAMPLES.get(kind, 1)})[1:-1] + b"," for key, kind in settings_in("src")]
    words += [b"null", b"true", b"[]", b"{}", b"[1,2]", b'""', b"\\u0000", b"nan", b"inf", b"\r\n"]
    return "".join('"' + "".join(f"\\x{byte:02x}" for byte in word) + '"\n' for word in words)


def main(folder):
    mixed = {"a": np.arange(3, dtype="i8"), "b": np.zeros((0, 2), "f2"), "c": np.ones((1, 1, 1, 1), "?")}
    corpora = {
        "cells": cells(),
        "config": configurations(),
        "detector": detectors(),
        "events": events(),
        "grpc": grpc_requests(),
        "http2": http2_connections(),
        "model": models(),
        "module_map": [b"1 2 3 1" + b" 1 -1" * 10 + b"\r\n2 3 -4 7" + b" inf 1e-3" * 10],
        "protobuf": protobuf_requests(),
        "rest": rest_requests(),
        "tokens": [b"\xef\xbb\xbf one\r\n\ntwo\n#Bearer two"],
        "safetensors": [save(mixed, {"note": "text"}), *network()[1].values()],
    }
    for target, inputs in corpora.items():
        (folder / target).mkdir(parents=True, exist_ok=True)
        for number, content in enumerate(inputs):
            (folder / target / f"first-{number}").write_bytes(content)
    write_served(folder / "served")
    (folder / "words.dict").write_text(dictionary())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
