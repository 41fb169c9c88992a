"""Finds the tracks in a file's first event, scores them if it has truth, and draws them.

usage: python tracks_to_plot.py EVENT-hits.csv PICTURE.png [MODEL]
"""

import sys

import trackd

hits_path, picture_path, *chosen = sys.argv[1:]
model = trackd.load(chosen[0] if chosen else "ftf_tracks")
event = next(trackd.read_events(hits_path))
tracks = model.run(event)
print(f"{len(tracks['track_chi2'])} tracks in {len(event['x'])} hits")
if event.particles is not None:
    figures = trackd.score(event, tracks)
    print(f"efficiency {figures['efficiency']:.1%}, fakes {figures['fake']:.1%}")
trackd.draw_event(event, tracks).savefig(picture_path, dpi=150)
