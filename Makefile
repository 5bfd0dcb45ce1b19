PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet

.PHONY: venv demo test
venv: .venv/.ready

.venv/.ready: requirements/dev.txt requirements/ros.txt setup.py
	$(PYTHON) -m venv .venv || { echo "On Debian and Ubuntu, run: sudo apt install python3-venv"; exit 1; }
	touch .venv/COLCON_IGNORE
	$(PIP) -r requirements/dev.txt
	$(PIP) --use-pep517 --editable ".[tools]"
	$(BIN)/python -c "import rclpy" 2>/dev/null || $(PIP) -r requirements/ros.txt \
		|| echo "ROS 2 has no wheels for this machine. Going on without it."
	touch $@

demo: venv
	$(BIN)/pcc demo

test: venv
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile
