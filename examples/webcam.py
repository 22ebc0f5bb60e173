"""Tracks faces in your own OpenCV capture loop, and shows the overlay. Press Esc to quit.

Usage: python webcam.py [CAMERA_INDEX | VIDEO]
"""

import sys
import time

import cv2

import mvface

ESCAPE_KEY = 27


def main() -> None:
    source = sys.argv[1] if len(sys.argv) > 1 else "0"
    is_camera = source.isdecimal()
    tracker = mvface.Tracker(max_faces=2, live=is_camera)
    capture = cv2.VideoCapture(int(source) if is_camera else source)
    if not capture.isOpened():
        sys.exit(f"cannot open {source}; `mvface cameras` lists the cameras")
    try:
        while True:
            has_frame, image = capture.read()
            if not has_frame:
                break
            time_s = time.monotonic() if is_camera else capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            faces = tracker.update(image, time_s)
            cv2.imshow("mvface", mvface.draw(image, faces, layers="default"))
            if cv2.waitKey(1) == ESCAPE_KEY:
                break
    finally:
        capture.release()
        cv2.destroyAllWindows()


if __name__ == "__main__":
    main()
