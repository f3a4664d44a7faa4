"""Backstall gets between a program and CUDA's driver in whichever way the program finds it, and changes no answer."""

import shutil
import sys
from pathlib import Path

from cuda_support import DRIVER_FOLDER, CudaCase, fixer
from support import named, shell

DRIVER = "libcuda.so.1"


def finds_cuda(way="by-name", library=DRIVER):
    return [sys.executable, "-S", str(Path(__file__).parent / "python_scripts/find_cuda.py"), way, library]


class EntryCase(CudaCase):
    def assert_seen_and_unchanged(self, command):
        plain = self.run_command(command).stdout
        self.assertEqual(self.run_command(fixer() + command).stdout, plain)
        report = self.record(command)
        self.assertEqual(self.last.stdout, plain)
        self.assertEqual(named(report["calls"], "cuStreamSynchronize")["count"], 3)
        return plain

    def copy_of_driver(self, name):
        (self.folder / name).mkdir()
        return Path(shutil.copy(DRIVER_FOLDER / DRIVER, self.folder / name))


class Ways(EntryCase):
    def test_by_dlsym(self):
        self.assert_seen_and_unchanged(finds_cuda())

    def test_by_the_unversioned_name(self):
        self.assert_seen_and_unchanged(finds_cuda(library="libcuda.so"))

    def test_by_its_path_once_it_is_loaded(self):
        self.environment["DRIVER_PATH"] = str(DRIVER_FOLDER / DRIVER)
        self.assert_seen_and_unchanged(finds_cuda("then-by-path"))

    def test_cu_get_proc_address_is_answered_by_version_and_flags(self):
        for way in ("look-up", "per-thread"):
            with self.subTest(way):
                output = self.assert_seen_and_unchanged(finds_cuda(way))
                self.assertIn("[['cuStreamQuery'], ['cuStreamQuery_ptsz']]", output)
                self.assertIn("[['cuCtxSynchronize_v2'], ['cuCtxSynchronize_v2']]", output)

    def test_the_shim_has_what_the_driver_has_and_no_more(self):
        self.assertIn("[False, True, False]", self.assert_seen_and_unchanged(finds_cuda()))

    def test_the_export_table_is_handed_on_untouched(self):
        output = self.assert_seen_and_unchanged(finds_cuda())
        self.assertEqual(output.splitlines()[-1], str((DRIVER_FOLDER / DRIVER).resolve()))

    def test_a_name_that_the_system_lacks_is_not_found(self):
        self.environment["LD_LIBRARY_PATH"] = str(self.copy_of_driver("only versioned").parent)
        command = finds_cuda(library="libcuda.so")
        plain = self.run_command(command, status=None)
        self.assertEqual(self.run_command(fixer() + command, status=None).returncode, plain.returncode)

    def test_a_program_that_finds_no_device_keeps_its_exit_status(self):
        self.use_cuda(devices=0)
        report = self.record([sys.executable, "-S", "-c", f"import ctypes; ctypes.CDLL({DRIVER!r}).cuInit(0)"])
        self.assertIn("CUDA_VISIBLE_DEVICES", " ".join(report["notes"]))


class Scripts(EntryCase):
    def test_a_script_that_names_another_driver_gets_that_one(self):
        other = self.copy_of_driver("compat")
        for search_path in ('"$1:$LD_LIBRARY_PATH"', '"$1"'):
            with self.subTest(search_path):
                script = shell(f'export LD_LIBRARY_PATH={search_path}; shift; exec "$@"', other.parent, *finds_cuda())
                self.assertEqual(self.assert_seen_and_unchanged(script).splitlines()[-1], str(other.resolve()))

    def test_backstall_inside_backstall(self):
        self.assert_seen_and_unchanged(fixer() + finds_cuda())


class Links(EntryCase):
    def test_without_a_cache_folder_they_go_to_the_temporary_one(self):
        (self.folder / "a file").touch()
        self.environment |= {"XDG_CACHE_HOME": str(self.folder / "a file"), "TMPDIR": str(self.folder)}
        self.assert_seen_and_unchanged(finds_cuda())

    def test_a_folder_that_others_can_write_to_is_not_used(self):
        self.environment |= {"TMPDIR": str(self.folder / "missing")}
        links = Path(self.environment["XDG_CACHE_HOME"], "backstall/cuda")
        links.mkdir(parents=True)
        links.chmod(0o777)
        report = self.record(finds_cuda())
        self.assertEqual(report["calls"], [])
        self.assertIn("CUDA is not watched", " ".join(report["notes"] + report["warnings"]))

    def test_a_program_that_outlives_them_gets_the_driver(self):
        links = Path(self.environment["XDG_CACHE_HOME"], "backstall/cuda")
        script = shell('rm -r "$1"; shift; exec "$@"', links, *finds_cuda())
        self.assertEqual(self.run_command(fixer() + script).stdout, self.run_command(finds_cuda()).stdout)
