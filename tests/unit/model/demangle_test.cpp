// Tests that the names of C++ kernels are readable, and that different kernels keep different names.

#include "model/demangle.hpp"

#include <gtest/gtest.h>

#include "model/unresolved_run.hpp"

namespace backstall::model {
namespace {

// A template whose argument is a lambda in a lambda, for `type`.
std::string symbol_with_lambda(char type) {
  return std::string(
             "_ZN2at6native29vectorized_elementwise_kernelILi4EZZNS0_12_GLOBAL__N_119launch_clamp_scalarERNS_"
             "18TensorIteratorBaseEENKUlvE_clEvEUl") +
         type + "E_St5arrayIPcLm2EEEEviT0_T1_";
}

TEST(Demangle, LeavesOtherNamesAlone) {
  for (const char* name : {"", "blur", "program 3", "_Z", "_Z99x", "_ZTS6Reduce"}) {
    EXPECT_EQ(demangle(name).name, name);
    EXPECT_EQ(demangle(name).signature, "");
  }
}

TEST(Demangle, DropsTheReturnTypeAndTheParameters) {
  EXPECT_EQ(demangle("_Z4blurPfi").name, "blur");
  EXPECT_EQ(demangle("_ZN5image4blurIfLi3EEEvPT_").name, "image::blur<float, 3>");
  EXPECT_EQ(demangle("_ZN5image4blurIfLi3EEEvPT_").signature, "void image::blur<float, 3>(float*)");
}

TEST(Demangle, DropsAbiTagsFromTheName) {
  EXPECT_EQ(demangle("_ZN8__main__3incB2v1B6cw51cXEPf").name, "__main__::inc");
  EXPECT_EQ(demangle("_ZN8__main__3incB2v1B6cw51cXEPf").signature,
            "__main__::inc[abi:v1][abi:cw51cX](float*)");
}

TEST(Demangle, ShortensALongNameAndTagsIt) {
  const DemangledName kernel = demangle(symbol_with_lambda('f'));
  EXPECT_EQ(kernel.name, "vectorized_elementwise_kernel<4, launch_clamp_scalar, array<char*, 2ul>>" +
                             tag_of(kernel.signature));
  EXPECT_NE(kernel.name, demangle(symbol_with_lambda('d')).name);
}

TEST(Demangle, DropsValuesAndRepeatedTypesBeforeItCutsAName) {
  const DemangledName kernel =
      demangle("_Z29vectorized_elementwise_kernelILi4E13BinaryFunctorIfff10MulFunctorIfEELb1EEvv");
  EXPECT_EQ(kernel.name,
            "vectorized_elementwise_kernel<BinaryFunctor<float, MulFunctor>>" + tag_of(kernel.signature));
}

TEST(Demangle, LimitsTheTextOfASymbolThatDoublesAtEachStep) {
  std::string symbol = "_ZN4deep4nestE1AIiE";
  for (const char step : std::string("123456789ABCDEFGHIJKLMNOPQRSTUVWXY"))
    symbol += std::string("S0_IS") + step + "_S" + step + "_E";
  EXPECT_EQ(demangle(symbol).name, "deep::nest" + tag_of(symbol));
}

TEST(Demangle, TellsOverloadsApart) {
  model::Run run;
  run.kernel_names = {"_Z3addPf", "_Z3addPd", "add", "_Z3subPf"};
  demangle_kernel_names(run);
  EXPECT_EQ(run.kernel_names,
            (std::vector<std::string>{"add" + tag_of("_Z3addPf"), "add" + tag_of("_Z3addPd"), "add", "sub"}));
}

}  // namespace
}  // namespace backstall::model
