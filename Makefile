# The short way in. CMake does the building; docs/development.md describes each target.
BUILD ?= build
JOBS ?= $(shell nproc)
SETUP ?= yes
CMAKE_FLAGS ?=
CTEST_FLAGS ?=
STUDY_FLAGS ?=

export CMAKE_GENERATOR ?= Ninja
PROGRAM := $(BUILD)/stealbench

setup = $(if $(filter yes,$(SETUP)),@scripts/install-deps.sh $(1))

# $(1): whether to build the tests too.
define compile
@cmake -S . -B $(BUILD) --log-level=WARNING -DSB_TESTS=$(1) $(CMAKE_FLAGS)
@cmake --build $(BUILD) --parallel $(JOBS)
endef

.PHONY: all peers bench race test test-guest report reference method-check report-tools lint clean
.NOTPARALLEL:

all:
	$(call setup,build)
	$(call compile,OFF)

# A peer that fails must not keep the others out of the program.
peers:
	$(call setup,build)
	@SETUP=$(SETUP) scripts/build-peers.sh; status=$$?; \
		$(MAKE) --no-print-directory all SETUP=no && exit $$status

report-tools:
	$(call setup,bench)
	$(call compile,OFF)

bench: report-tools
	$(PROGRAM) study $(STUDY_FLAGS)

# The old results stay until the new ones are whole.
# $(1): the folder under results/. $(2): what to study.
define replace_results
rm -rf $(BUILD)/$(1)
$(PROGRAM) study $(2) --out $(BUILD)/$(1) --no-report $(STUDY_FLAGS)
mkdir -p results
rm -rf results/$(1)
mv $(BUILD)/$(1) results/$(1)
@$(PROGRAM) report results/$(1)
endef

race: peers report-tools
	$(call replace_results,race,race --budget 420s)

# One job more than CPUs, since many tests mostly wait.
test:
	$(call setup,test)
	$(call compile,ON)
	ctest --test-dir $(BUILD) --output-on-failure --no-tests=error \
		--parallel $$(($(JOBS) + 1)) $(CTEST_FLAGS)

test-guest:
	$(call setup,guest)
	$(call compile,ON)
	JOBS=$(JOBS) tests/guest/run.sh $(BUILD)

report: report-tools
	$(PROGRAM) report results/reference --markdown REPORT.md

reference: report-tools
	$(call replace_results,reference)
	$(PROGRAM) report results/reference --markdown REPORT.md

method-check: report-tools
	scripts/method/check.py $(PROGRAM) results/method.md

lint:
	$(call setup,lint)
	@cmake -S . -B $(BUILD)/lint --log-level=WARNING $(CMAKE_FLAGS)
	@scripts/lint.sh $(BUILD)/lint $(FILES)

clean:
	rm -rf $(BUILD)
