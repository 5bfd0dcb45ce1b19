"""Bags, RealSense recordings and folders of frames, read as ROS messages without ROS; and bags written."""
