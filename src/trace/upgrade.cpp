#include "trace/upgrade.hpp"

#include <vector>

#include "trace/format1/functions.hpp"
#include "trace/format1/records.hpp"
#include "trace/function_table_json.hpp"

namespace backstall::trace {
namespace {

class Format1Recording final : public Recording {
 public:
  explicit Format1Recording(std::unique_ptr<Recording> old) : old_(std::move(old)) {}

  [[nodiscard]] const Manifest& manifest() const override { return old_->manifest(); }

  [[nodiscard]] const FunctionTable& functions() const override {
    static const FunctionTable kTable = parse_function_table(format1::function_table_json()).value();
    return kTable;
  }

  [[nodiscard]] Losses for_each_block(const BlockVisitor& visit) const override {
    std::vector<std::byte> storage;
    Losses losses = old_->for_each_block([&](std::uint32_t process, const Block& block, double done) {
      visit(process, format1::upgrade_block(block, storage), done);
    });
    losses.functions = false;
    return losses;
  }

 private:
  std::unique_ptr<Recording> old_;
};

}  // namespace

std::unique_ptr<Recording> upgrade_format1(std::unique_ptr<Recording> old) {
  return std::make_unique<Format1Recording>(std::move(old));
}

}  // namespace backstall::trace
