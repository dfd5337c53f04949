"""The wheel, built from this checkout and installed away from it, with an empty cache."""

import platform
import re
import subprocess
import sys
import sysconfig
import zipfile

import pytest

from tests.runtime.scripts import ROOT


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder]
    subprocess.run(build, cwd=ROOT, check=True)
    (built,) = folder.glob("*.whl")
    return built


@pytest.fixture(scope="module")
def site(wheel):
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(wheel.parent / "site")
    return wheel.parent / "site"


@pytest.fixture
def run_installed(run, site, tmp_path):
    def run_installed(code, **environment):
        code += f"\n        assert fastroc.__file__.startswith({str(site)!r})"
        return run(code, package=site, NUMBA_CACHE_DIR=tmp_path / "cache", **environment)

    return run_installed


def test_the_tag_names_the_platform_and_no_version_of_python(wheel):
    assert wheel.stem.endswith(f"-py3-none-{re.sub('[-.]', '_', sysconfig.get_platform())}")


def test_no_public_call_or_command_imports_numba(run_installed, tmp_path):
    code = f"""
        import runpy
        runpy.run_path({str(ROOT / "tests" / "runtime" / "every_call.py")!r}, run_name="__main__")
        print("numba" in sys.modules, file=sys.__stdout__)
    """
    assert run_installed(code).endswith("False\n")
    assert not (tmp_path / "cache").exists()


def test_warm_up_reaches_every_kernel(run_installed):
    code = """
        import gc, pkgutil, importlib
        from fastroc._runtime.compiler import Kernel
        from fastroc._runtime.definitions import Definition
        fastroc.warm_up()
        for module in pkgutil.walk_packages(fastroc.__path__, "fastroc."):
            if "@kernel" in open(module.module_finder.find_spec(module.name).origin).read():
                importlib.import_module(module.name)
        kernels = [each for each in gc.get_objects() if type(each) is Kernel]
        # A fingerprint visits every kernel that another one calls.
        reached, fingerprint = set(), Definition.fingerprint
        Definition.fingerprint = lambda kernel: reached.add(kernel) or fingerprint(kernel)
        [kernel.fingerprint() for kernel in kernels if kernel._offers]
        print(len(kernels) > 50, set(kernels) - reached, "numba" in sys.modules)
    """
    assert run_installed(code, NUMBA_DISABLE_JIT=1) == "True set() False\n"


def test_the_code_for_a_cpu_without_avx512_gives_the_same_bits(run_installed):
    code = """
        import llvmlite.binding as llvm
        features = llvm.get_host_cpu_features()
        features["avx512f"] = features.get("avx512f") and "WITHOUT_AVX512" not in os.environ
        llvm.get_host_cpu_features = lambda: features
        chance, scores, weights = np.random.default_rng(0).random((3, 300_000))
        for metric in (fastroc.roc_auc, fastroc.average_precision):
            for share in (0.01, 0.5):
                print([metric(chance < share, scores, sample_weight=w) for w in (None, weights)])
        print(fastroc.sweep(chance < 0.1, scores, sample_weight=weights).auc())
        print(right(), "numba" in sys.modules)
    """
    output = run_installed(code, WITHOUT_AVX512=1)
    assert output.endswith("True False\n")
    assert output == run_installed(code)


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="it needs x86's levels")
def test_a_lesser_cpu_compiles_for_itself_and_meets_no_instruction_that_it_lacks(run_installed):
    code = """
        import re, llvmlite.binding as llvm
        llvm.get_host_cpu_features = lambda: llvm.targets.FeatureMap({"sse2": True})
        listings, emit = [], llvm.TargetMachine.emit_object

        def listing(machine, module):
            listings.append(machine.emit_assembly(module.clone()))
            return emit(machine, module)

        llvm.TargetMachine.emit_object = listing
        counts = fastroc.confusion(*rows(1000), threshold=900)
        from fastroc._runtime.compiler import LOADED
        instructions = set(re.findall(r"(?m)^\\t([a-z]\\w+)", "".join(listings)))
        later = re.compile("v|popcnt|lzcnt|shlx|shrx|sarx|andn[lq]|blsr|pcmpgtq|blendv|pshufb")
        print(counts.tp, len(listings) == len(LOADED), [*filter(later.match, instructions)])
        print("pmovmskb" in instructions)
    """
    assert run_installed(code) == "50 True []\nTrue\n"
