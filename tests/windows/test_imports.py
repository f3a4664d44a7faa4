"""Tests that other tools' files give the same output on Windows as on Linux, byte for byte."""

import gzip

import support as linux
from test_imports import FIXTURES, MAP, ImportCase, elf_with, fixture
from windows.support import BACKSTALL, Case

PROFILE = FIXTURES / "slow-stage.mon"


class SameAsOnLinux(ImportCase, Case):
    def assert_same(self, *contents, form="text", status=0):
        names = [self.save(content, f"файл {number}").name for number, content in enumerate(contents)]
        words = ["report", *names, "--format", form, "-o"]
        expected = self.run_on_linux([linux.BACKSTALL, *words, "expected"], status)
        self.assertEqual(self.run_command([BACKSTALL, *words, "found"], status).stderr, expected.stderr)
        if status == 0:
            self.assertEqual(*((self.folder / name).read_bytes().split(b"\n") for name in ("found", "expected")))

    def test_every_importer_in_every_format(self):
        imports = [[path] for path in sorted(FIXTURES.iterdir()) if path not in (PROFILE, MAP)] + [[PROFILE, MAP]]
        for paths in imports:
            for form in "text", "json", "html", "perfetto":
                with self.subTest(paths[0].name, form=form):
                    self.assert_same(*(path.read_bytes() for path in paths), form=form)

    def test_a_counter_map_in_an_elf_file(self):
        aocx = elf_with(b".acl.profiler.xml", MAP.read_bytes())
        self.assert_same(PROFILE.read_bytes(), aocx)
        for damaged in aocx[:30], aocx[:100], aocx[:900], elf_with(b".text", b"code"):
            self.assert_same(PROFILE.read_bytes(), damaged, status=1)

    def test_encodings_and_the_widths_of_characters(self):
        text = fixture(MAP.name).replace(".cl", "画像e\u0301😀\u202e.cl").replace("\n", "\r\n")
        for content in text.encode(), text.encode("utf-16"), text.encode("utf-16-be"), gzip.compress(text.encode()):
            self.assert_same(PROFILE.read_bytes(), content)
            self.assertIn("画像".encode(), (self.folder / "found").read_bytes())

    def test_bytes_that_are_no_utf8(self):
        for form in "text", "json":
            self.assert_same(PROFILE.read_bytes(), MAP.read_bytes().replace(b".cl", b"\xff\x1a\\a.cl"), form=form)
