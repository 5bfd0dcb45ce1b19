"""Clouds in and out: message layouts, transforms and files. Free of ROS."""
