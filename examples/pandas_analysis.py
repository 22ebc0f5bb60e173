"""Prints each person's head pose per second, and their time spent facing the camera. It requires pandas.

Usage: python pandas_analysis.py [VIDEO]
"""

import sys

import mvface

MAX_FRONTAL_ANGLE_DEG = 15


def main() -> None:
    source = sys.argv[1] if len(sys.argv) > 1 else "demo"
    table = mvface.to_dataframe(mvface.track(source, max_faces=4), fields=["pose", "eyes"])
    faces = table[table["success"] == 1]  # a frame without a face has a row too
    print(f"{faces['frame'].nunique()} of {table['frame'].nunique()} frames have a face\n")

    second = faces["timestamp"].astype(int).rename("second")
    print(faces.groupby(["face_id", second])[["yaw", "pitch", "eye_openness"]].mean().round(2), end="\n\n")

    is_frontal = faces[["yaw", "pitch"]].abs().max(axis=1) <= MAX_FRONTAL_ANGLE_DEG
    for face_id, fraction in is_frontal.groupby(faces["face_id"]).mean().items():
        print(f"Person {face_id} faces the camera in {fraction:.0%} of their frames")


if __name__ == "__main__":
    main()
