#include "import/counter_map.hpp"

#include <gelf.h>

#include <algorithm>
#include <memory>
#include <pugixml.hpp>

#include "import/text.hpp"

namespace backstall::imports {
namespace {

constexpr std::size_t kMaxMapBytes = 64 << 20;
constexpr std::size_t kMaxMapEntries = 200'000;

std::string_view profiler_section_of(std::string_view bytes) {
  elf_version(EV_CURRENT);
  // libelf takes a mutable pointer, but only reads the bytes.
  const std::unique_ptr<Elf, decltype(&elf_end)> elf(
      elf_memory(const_cast<char*>(bytes.data()), bytes.size()), &elf_end);
  GElf_Ehdr head;
  GElf_Shdr names;
  const auto content = [&](const GElf_Shdr& section) {
    return bytes.substr(std::min<std::uint64_t>(section.sh_offset, bytes.size()), section.sh_size);
  };
  if (!elf || gelf_getehdr(elf.get(), &head) == nullptr ||
      gelf_getshdr(elf_getscn(elf.get(), head.e_shstrndx), &names) == nullptr)
    throw std::runtime_error("it is an ELF file that is cut short or damaged");
  for (Elf_Scn* section = elf_nextscn(elf.get(), nullptr); section != nullptr;
       section = elf_nextscn(elf.get(), section)) {
    GElf_Shdr header;
    if (gelf_getshdr(section, &header) == nullptr || header.sh_name >= content(names).size()) continue;
    constexpr std::string_view kWanted(".acl.profiler.xml\0", 18);
    if (content(names).substr(header.sh_name).starts_with(kWanted)) return content(header);
  }
  throw std::runtime_error(
      "it is not a Backstall recording, but an ELF file without the section .acl.profiler.xml; an .aocx has "
      "that only if it was compiled with -profile, and a program is recorded with `backstall run -- "
      "PROGRAM`");
}

std::string attribute_of(const pugi::xml_node& node, const char* name) {
  constexpr std::size_t kMaxValueLength = 1024;
  return std::string(std::string_view(node.attribute(name).value()).substr(0, kMaxValueLength));
}

CounterMap::Instance instance_of(const pugi::xml_node& node) {
  constexpr std::size_t kMaxAttributes = 16;
  const pugi::xml_node debug = node.child("DEBUG");
  CounterMap::Instance instance{attribute_of(node, "name"), source_place(debug.attribute("file").value(),
                                                                         debug.attribute("line").value())};
  const std::string attributes = attribute_of(node, "attribute");
  for (std::string_view rest = attributes; !rest.empty() && instance.attributes.size() < kMaxAttributes;
       rest = after(rest, ";"))
    instance.attributes.emplace_back(rest.substr(0, rest.find(';')));
  return instance;
}

}  // namespace

CounterMap read_counter_map(std::string_view bytes) {
  std::string storage;
  const std::string_view text = decode(is_elf(bytes) ? profiler_section_of(bytes) : bytes, storage);
  if (text.size() > kMaxMapBytes ||
      std::ranges::count(text, '<') > static_cast<std::ptrdiff_t>(10 * kMaxMapEntries))
    throw std::runtime_error("its counter map is larger than 64 MiB, or has more than 2,000,000 elements");
  const std::string xml = unquoted_document(text, "<PROFILER");
  pugi::xml_document document;
  const pugi::xml_parse_result parsed =
      document.load_buffer(xml.data(), xml.size(), pugi::parse_default, pugi::encoding_utf8);
  if (parsed.status == pugi::status_out_of_memory) throw std::bad_alloc();
  // What follows the connections does not matter.
  if (!parsed && xml.find("</CONNECTION_LIST>") >= static_cast<std::size_t>(parsed.offset)) {
    throw LineError(line_number_at(xml, static_cast<std::size_t>(parsed.offset)),
                    std::string("the counter map is cut short or damaged: ") + parsed.description());
  }

  CounterMap map;
  std::map<std::pair<std::string, std::string>, std::size_t> instances;
  const pugi::xml_node root = document.child("PROFILER");
  const auto require_room = [&] {
    if (map.instances.size() + map.counters.size() >= 2 * kMaxMapEntries)
      throw std::runtime_error("its counter map has more than 400,000 instances and counters");
  };
  for (const pugi::xml_node& node : root.child("MODULEINST_LIST").children("MODULEINST")) {
    require_room();
    instances[{attribute_of(node, "function"), attribute_of(node, "name")}] = map.instances.size();
    map.instances.push_back(instance_of(node));
  }
  for (const pugi::xml_node& node : root.child("CONNECTION_LIST").children("CONNECTION")) {
    require_room();
    const std::string kernel = attribute_of(node, "function");
    const auto instance = instances.find({kernel, attribute_of(node, "moduleinst")});
    if (instance == instances.end()) {
      throw LineError(line_number_at(xml, static_cast<std::size_t>(node.offset_debug())),
                      "the counter map has no instance " + excerpt(attribute_of(node, "moduleinst")));
    }
    map.counters.push_back(
        {kernel, attribute_of(node, "compute_unit"), instance->second, attribute_of(node, "port_tag")});
  }
  if (map.counters.empty())
    throw std::runtime_error("its counter map has no counters; compile the design with -profile");
  return map;
}

}  // namespace backstall::imports
