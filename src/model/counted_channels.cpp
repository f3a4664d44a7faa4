#include "model/counted_channels.hpp"

#include <fmt/core.h>

#include <map>
#include <set>

#include "model/channels.hpp"
#include "model/unresolved_run.hpp"
#include "trace/format/channel_records.hpp"

namespace backstall::model {
namespace {

Nanos counted_sum(Nanos sum, Nanos more) { return bounded(sum + std::max<Nanos>(bounded(more), 0)); }

class GraphBuilder {
 public:
  explicit GraphBuilder(Run& run) : run_(run), graph_(run.attachments.get_or_add<ChannelGraph>()) {
    for (const Command& command : run.commands) {
      if (command.kernel != kNone) launched_.insert(run.kernel_names[command.kernel]);
    }
  }

  void note(const std::string& sentence) {
    if (notes_.insert(sentence).second) run_.manifest.notes.push_back(sentence);
  }

  void add_stage(std::size_t process, const trace::RecordView& view) {
    trace::Tail tail = view.tail<trace::ChannelStage>();
    const auto record = view.as<trace::ChannelStage>();
    threads_[{process, record.id}] = {record, tail.next_text(), tail.next_text()};
  }

  // The end that knows a channel's declared name gives it to the other.
  void learn_name(std::size_t process, const trace::RecordView& view) {
    const auto record = view.as<trace::ChannelEnd>();
    const bool exact = (record.flags & trace::ChannelEnd::kExactName) != 0;
    Name& name = names_[{process, record.build, record.address}];
    if (name.text.empty() || (exact && !name.exact))
      name = {view.tail<trace::ChannelEnd>().next_text(), exact};
  }

  // Channels that only share a site's words are numbered.
  void settle_names() {
    std::map<std::tuple<std::size_t, std::uint32_t, std::string>, std::vector<Name*>> alike;
    for (auto& [key, name] : names_) alike[{std::get<0>(key), std::get<1>(key), name.text}].push_back(&name);
    for (const auto& [key, names] : alike) {
      for (std::size_t i = 0; names.size() > 1 && i < names.size(); ++i)
        names[i]->text += fmt::format("#{}", i + 1);
    }
  }

  void add_end(std::size_t process, const trace::RecordView& view) {
    constexpr std::uint64_t kMaxCount = std::uint64_t{1} << 60;
    const auto record = view.as<trace::ChannelEnd>();
    const auto thread = threads_.find({process, record.stage});
    if (thread == threads_.end()) return;
    const std::size_t stage = stage_of(process, thread->second);
    const std::string& name = names_[{process, record.build, record.address}].text;
    const auto [entry, is_new] = channels_.try_emplace(name, graph_.channels.size());
    if (is_new) graph_.channels.push_back({.name = name});
    Channel& channel = graph_.channels[entry->second];
    if (record.depth > 0) channel.depth = record.depth;

    const bool writes = (record.flags & trace::ChannelEnd::kWrites) != 0;
    std::optional<ChannelEnd>& end = writes ? channel.writer : channel.reader;
    trace::Tail tail = view.tail<trace::ChannelEnd>();
    tail.next_text();
    if (!end) end = ChannelEnd{stage, tail.next_text(), 0, 0};
    end->items = std::min(*end->items + record.items, kMaxCount);
    end->bytes = std::min(*end->bytes + record.items * record.item_bytes, kMaxCount);
    end->blocked = counted_sum(end->blocked, record.blocked);

    // An autorun kernel always ends in a wait. Another that does is stuck.
    if (record.waiting_since <= 0 || graph_.stages[stage].autorun ||
        (record.flags & trace::ChannelEnd::kBlocks) == 0)
      return;
    const Nanos open = run_.processes[process].last_seen - bounded(record.waiting_since);
    end->blocked = counted_sum(end->blocked, open);
    graph_.stages[stage].window = counted_sum(graph_.stages[stage].window, open);
    note(fmt::format("{} was still waiting to {} {} when the recording ended.", graph_.stages[stage].name,
                     writes ? "write to the full channel" : "read from the empty channel", name));
  }

  void finish() {
    std::ranges::sort(graph_.channels, {}, [](const Channel& channel) {
      return std::tuple(channel.name.substr(0, channel.name.find('[')), channel.name.size(), channel.name);
    });
    for (Channel& channel : graph_.channels) {
      if (channel.writer) channel.writer->window = graph_.stages[channel.writer->stage].window;
      if (channel.reader) channel.reader->window = graph_.stages[channel.reader->stage].window;
    }
    graph_.emulated = !graph_.channels.empty();
    if (graph_.emulated) {
      note("The channels ran on an emulator: item counts hold for hardware, but the times are the CPU's.");
    } else if (notes_.empty()) {
      note(
          "No channel was counted: that needs kernels that are built from source for Intel's FPGA emulator, "
          "and that use a channel.");
    }
  }

 private:
  struct ThreadStage {
    trace::ChannelStage record;
    std::string kernel;
    std::string copy;
    std::optional<std::size_t> stage;
  };
  struct Name {
    std::string text;
    bool exact = false;
  };

  // A launched kernel moves from thread to thread. Each copy of an autorun kernel keeps one.
  std::size_t stage_of(std::size_t process, ThreadStage& thread) {
    if (thread.stage) return *thread.stage;
    const bool autorun = !launched_.contains(thread.kernel);
    std::string name = thread.kernel + thread.copy;
    if (const int number = autorun && thread.copy.empty() ? ++copies_[{process, name}] : 1; number > 1)
      name += fmt::format("#{}", number);
    const auto [entry, is_new] = stages_.try_emplace(name, graph_.stages.size());
    if (is_new)
      graph_.stages.push_back({.name = name, .kernel = thread.kernel, .autorun = autorun, .busy = 0});
    Stage& stage = graph_.stages[entry->second];
    stage.window = counted_sum(stage.window, thread.record.window);
    stage.busy = counted_sum(*stage.busy, thread.record.busy);
    return thread.stage.emplace(entry->second);
  }

  Run& run_;
  ChannelGraph& graph_;
  std::set<std::string> launched_;
  std::set<std::string> notes_;
  std::map<std::pair<std::size_t, trace::Id>, ThreadStage> threads_;
  std::map<std::tuple<std::size_t, std::uint32_t, std::uint64_t>, Name> names_;
  std::map<std::pair<std::size_t, std::string>, int> copies_;
  std::map<std::string, std::size_t> stages_;
  std::map<std::string, std::size_t> channels_;
};

}  // namespace

void CountedChannels::add_to(Run& run) const {
  using trace::ChannelPart;
  if (records_.empty()) return;
  GraphBuilder builder(run);
  const auto for_each = [&](ChannelPart part, auto&& visit) {
    for (const Record& record : records_) {
      const trace::RecordView view{record.header, record.bytes};
      if (view.as<trace::ChannelNote>().part == part) visit(record.process, view);
    }
  };
  for_each(ChannelPart::kNote, [&](std::size_t /*process*/, const trace::RecordView& view) {
    const std::string sentence = view.tail<trace::ChannelNote>().next_text();
    if (!sentence.empty()) builder.note(sentence);
  });
  for_each(ChannelPart::kStage, std::bind_front(&GraphBuilder::add_stage, &builder));
  for_each(ChannelPart::kEnd, std::bind_front(&GraphBuilder::learn_name, &builder));
  builder.settle_names();
  for_each(ChannelPart::kEnd, std::bind_front(&GraphBuilder::add_end, &builder));
  builder.finish();
}

}  // namespace backstall::model
