// Simulates a charged fluid with particle mesh Ewald on OpenMM's OpenCL platform.
//
//   openmm_fluid PLUGIN_FOLDER SIDE STEPS
//
// Prints the steps' wall time, their CPU time and the final energy. With 216,000 atoms, the energy varies in
// its last digit from run to run. CMake does not build this file, as it needs OpenMM; openmm.sh builds and
// runs it.

#include <OpenMM.h>

#include <chrono>
#include <cstdio>
#include <ctime>
#include <exception>
#include <memory>
#include <string>
#include <vector>

namespace {

// Fills `system` with a cubic lattice of alternating charges, and returns the atoms' positions.
std::vector<OpenMM::Vec3> add_fluid(OpenMM::System& system, int side) {
  constexpr double kSpacing = 0.36;
  const double box = side * kSpacing;
  system.setDefaultPeriodicBoxVectors({box, 0, 0}, {0, box, 0}, {0, 0, box});
  auto force = std::make_unique<OpenMM::NonbondedForce>();
  force->setNonbondedMethod(OpenMM::NonbondedForce::PME);
  std::vector<OpenMM::Vec3> positions;
  for (int i = 0; i < side * side * side; ++i) {
    const int x = i % side;
    const int y = i / side % side;
    const int z = i / side / side;
    system.addParticle(40);
    force->addParticle((x + y + z) % 2 != 0 ? 0.2 : -0.2, 0.32, 1);
    positions.push_back(OpenMM::Vec3(x, y, z) * kSpacing);
  }
  system.addForce(force.release());  // The system takes ownership.
  return positions;
}

void simulate(int side, int steps) {
  OpenMM::System system;
  const std::vector<OpenMM::Vec3> positions = add_fluid(system, side);
  OpenMM::VerletIntegrator integrator(0.002);
  OpenMM::Context context(system, integrator, OpenMM::Platform::getPlatformByName("OpenCL"));
  context.setPositions(positions);
  // The first steps compile the kernels, so they are not timed.
  integrator.step(20);
  context.getState(OpenMM::State::Energy);

  const auto start = std::chrono::steady_clock::now();
  const std::clock_t cpu_start = std::clock();
  integrator.step(steps);
  const double energy = context.getState(OpenMM::State::Energy).getPotentialEnergy();
  std::printf("openmm %d atoms: %.3f s, CPU %.3f s, energy %.1f\n", system.getNumParticles(),
              std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count(),
              static_cast<double>(std::clock() - cpu_start) / CLOCKS_PER_SEC, energy);
}

}  // namespace

int main(int count, char** arguments) {
  if (count != 4) {
    std::fputs("usage: openmm_fluid PLUGIN_FOLDER SIDE STEPS\n", stderr);
    return 2;
  }
  try {
    OpenMM::Platform::loadPluginsFromDirectory(arguments[1]);
    simulate(std::stoi(arguments[2]), std::stoi(arguments[3]));
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "openmm_fluid: %s\n", error.what());
    return 1;
  }
}
