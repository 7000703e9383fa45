#include "core/proc/program_name.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <string>

#include "core/proc/rank.hpp"

namespace jobgauge::proc {
namespace {

std::string name_of_line(const char* comm, std::string line) {
  std::replace(line.begin(), line.end(), ' ', '\0');
  return program_name(comm, line);
}

TEST_CASE("a program is named as a person would name it") {
  CHECK(name_of_line("samtools", "/opt/bin/samtools sort -o out.bam") == "samtools sort");
  CHECK(name_of_line("python3.11", "/usr/bin/python3.11 -u -X dev src/train.py --key k") == "train.py");
  CHECK(name_of_line("snakemake", "/usr/bin/python3 /usr/bin/snakemake -j 4") == "snakemake");
  CHECK(name_of_line("python", "python -m torch.distributed.run x.py") == "torch.distributed.run");
  CHECK(name_of_line("bash", "bash -euo pipefail ./job.sh") == "job.sh");
  CHECK(name_of_line("java", "java -Xmx2g -jar /opt/picard.jar MarkDuplicates") == "picard.jar");
  CHECK(name_of_line("java", "java -cp lib/a.jar org.lab.Assemble input") == "Assemble");
  CHECK(name_of_line("R", "/usr/lib/R/bin/exec/R --no-echo --file=fit/model.R --args 3") == "model.R");
  CHECK(name_of_line("a-very-long-pro", "./a-very-long-program-name x") == "a-very-long-program-name");
  CHECK(name_of_line("kworker", "") == "kworker");
}

TEST_CASE("no other argument is part of a name") {
  CHECK(name_of_line("mysql", "mysql secret") == "mysql");
  CHECK(name_of_line("sh", "sh -ec secret.word") == "sh");
  CHECK(name_of_line("python3", "python3 -c secret.call") == "python3");
  CHECK(name_of_line("python3", "python3 - secret.txt") == "python3");
  CHECK(name_of_line("perl", "perl -ne secret.pattern") == "perl");
  CHECK(name_of_line("git", "git --token=secret") == "git");
  CHECK(name_of_line("postgres", "postgres:alice/secret") == "postgres");
}

TEST_CASE("a task's rank is that of its MPI, or else that of its step") {
  const auto rank_of = [](std::string line) {
    std::replace(line.begin(), line.end(), ' ', '\0');
    return rank_in(line);
  };
  CHECK(rank_of("SLURM_PROCID=3 SLURM_STEP_ID=1") == Rank{1, 3});
  CHECK(rank_of("SLURM_PROCID=0 SLURM_STEP_ID=1 PMIX_RANK=5 OMPI_COMM_WORLD_RANK=5") == Rank{-1, 5});
  CHECK(rank_of("SLURM_PROCID=0 SLURM_STEP_ID=1 MPI_LOCALRANKID=1 PMI_RANK=5") == Rank{-1, 5});
  CHECK(rank_of("SLURM_PROCID=5 SLURM_STEP_ID=1 PMI_RANK=5") == Rank{1, 5});
  CHECK(rank_of("PMI_RANK=2") == Rank{-1, 2});
  CHECK_FALSE(rank_of("SLURM_PROCID=0 SLURM_JOB_ID=7"));
  CHECK_FALSE(rank_of("SLURM_PROCID=0 SLURM_STEP_ID=4294967290"));
}

}  // namespace
}  // namespace jobgauge::proc
