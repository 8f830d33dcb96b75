"""Which passing answers a batch excluded, and which of its clusters mix passing with failing ones.

python benchmarks/admission.py OUT/results.jsonl CORPUS/labels.jsonl
"""

import json
import sys
from pathlib import Path


def rows(path):
    return map(json.loads, Path(path).read_text().splitlines())


def main(results, labels):
    label = {(row["task"], row["id"]): row["result"] for row in rows(labels)}
    passing = excluded = 0
    for result in rows(results):
        task = result["task"]
        passing += sum(label.get((task, id)) == "pass" for id in result["candidates"])
        for each in result["excluded"]:
            if label.get((task, each["id"])) == "pass":
                excluded += 1
                print(f"{task}: {each['id']} passes, but is {each['kind']}: {each['reason']}")
        for cluster in result["clusters"]:
            if {"pass", "fail"} <= {label.get((task, id)) for id in cluster["members"]}:
                print(f"{task}: the cluster of {cluster['members'][0]} has both a pass and a fail")
    print(f"{passing - excluded} of {passing} passing answers are in a cluster")


if __name__ == "__main__":
    main(*sys.argv[1:])
