#include "core/proc/srun_options.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <string>

namespace jobgauge::proc {
namespace {

SrunOptions options_of_srun(std::string words, std::string environment = "") {
  for (std::string* text : {&words, &environment}) std::replace(text->begin(), text->end(), ' ', '\0');
  return parse_srun_options(words, environment);
}

TEST_CASE("an option of srun has its value within it or after it") {
  for (const char* words : {"srun -n3 -c4 --mem=2G a.out", "srun -ln3 -uvc 4 -l --mem=2g a.out",
                            "srun -n 3 -c 4 --mem 2048 a.out",
                            "srun --exact --ntasks=3 -J x --cpus-per-task 4 --mem=2097152k a.out"}) {
    const SrunOptions options = options_of_srun(words);
    CHECK(options.tasks == 3);
    CHECK(options.cpus_per_task == 4);
    CHECK(options.memory == 2048 * kMiB);
  }
}

TEST_CASE("the options of the program that srun runs are not the step's") {
  for (const char* words :
       {"srun a.out -c 4 --mem=2G", "srun -N 1 a.out -c 4", "srun --exact -- a.out -c 4"}) {
    const SrunOptions options = options_of_srun(words, "SLURM_NTASKS=6");
    CHECK(options.tasks == 6);
    CHECK(options.cpus_per_task == 0);
    CHECK(options.memory == 0);
  }
}

TEST_CASE("srun takes its CPUs from a variable unless it has the option") {
  CHECK(options_of_srun("srun a.out", "SRUN_CPUS_PER_TASK=3").cpus_per_task == 3);
  CHECK(options_of_srun("srun -c2 a.out", "SRUN_CPUS_PER_TASK=3").cpus_per_task == 2);
}

TEST_CASE("a job that named no tasks has one for each node") {
  CHECK(options_of_srun("srun a.out", "SLURM_JOB_NUM_NODES=2").tasks_of_job == 2);
  CHECK(options_of_srun("srun --ntasks-per-node=3 a.out", "SLURM_JOB_NUM_NODES=2").tasks == 6);
}

TEST_CASE("a size that is missing or absurd does no harm") {
  CHECK(options_of_srun("srun --mem").memory == 0);
  CHECK(options_of_srun("srun --mem=99999999999999T a.out").memory == SrunOptions::kAnyMemory);
}

}  // namespace
}  // namespace jobgauge::proc
