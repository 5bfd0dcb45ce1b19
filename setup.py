"""Builds with colcon, and installs with pip."""

from glob import glob

from setuptools import find_packages, setup

setup(
    name="pcc_ros",
    version="0.1.0",
    description="Completes the hidden side of objects in point clouds, for costmaps and planners",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=["pcc_ros*"]),
    package_data={"pcc_ros": ["py.typed"], "pcc_ros.gan": ["*.safetensors"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/pcc_ros"]),
        ("share/pcc_ros", ["package.xml"]),
        ("share/pcc_ros/launch", glob("launch/*.launch.py")),
        ("share/pcc_ros/config", glob("config/*")),
    ],
    # Lower bounds only, so that a robot's own torch and NumPy stay. rclpy comes from ROS.
    # numba 0.58.0 installs beside Humble's NumPy 1.21, and then refuses to import.
    install_requires=["numpy>=1.21", "scipy>=1.8", "numba>=0.57,!=0.58.0", "torch>=2.1", "safetensors>=0.4"],
    extras_require={
        "tools": [
            *("matplotlib>=3.7", "mcap>=1.2", "pillow>=9", "pypcd4>=1.4", "PyYAML>=5.4", "rosbags>=0.11"),
            *("shapely>=2", "tqdm>=4.60", "trimesh>=4.4", "zstandard>=0.19"),
            "trimesh<5; python_version < '3.11'",  # 5 also installs beside NumPy 1.21, and then fails to import
        ],
        "research": ["open3d>=0.19", "POT>=0.9"],  # the Poisson baseline, and the earth mover's distance
        "realsense": ["pyrealsense2>=2.54"],
        "test": ["pytest>=7.4,<9"],
    },
    entry_points={
        "console_scripts": [
            "pcc = pcc_ros.cli:main",
            "completion_node = pcc_ros.nodes.completion:main",
            "planner_node = pcc_ros.nodes.planner:main",
            "realsense_node = pcc_ros.nodes.realsense:main",
        ]
    },
    zip_safe=False,
)
