// Real programs from Debian, each with inputs that are made up on the spot.
import { copyFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

export const PACKAGES =
  "kraken2 ncbi-blast+ bwa minimap2 samtools sqlite3 python3-numpy r-base-core default-jdk-headless libopenmpi-dev xz-utils time";

export interface Program {
  name: string;
  /** A shell line that makes the inputs. It can use what earlier programs have made. */
  prepare?: string;
  /** A shell line, whose output is thrown away. */
  command: string;
}

const PYTHON = "/usr/bin/python3 -c";
const KRAKEN = "kraken2 --db kraken --output - many.fa";

export const PROGRAMS: Program[] = [
  {
    name: "kraken2 --memory-mapping",
    prepare: `head -n 200000 reads.fa >many.fa && mkdir -p kraken/taxonomy && cd kraken/taxonomy &&
      printf '1\\t|\\t1\\t|\\tno rank\\t|\\n2\\t|\\t1\\t|\\tspecies\\t|\\n' >nodes.dmp &&
      printf '%s\\t|\\t%s\\t|\\t\\t|\\tscientific name\\t|\\n' 1 root 2 sample >names.dmp && cd ../.. &&
      kraken2-build --db kraken --no-masking --add-to-library genome.fa && kraken2-build --db kraken --build --load-factor 0.1`,
    command: `${KRAKEN} --memory-mapping`,
  },
  { name: "kraken2", command: KRAKEN },
  {
    name: "blastn",
    prepare: "makeblastdb -dbtype nucl -in genome.fa -out blast && head -n 20000 reads.fa >few.fa",
    command: "blastn -db blast -query few.fa -outfmt 6",
  },
  {
    name: "bwa mem",
    prepare: "bwa index genome.fa && head -n 60000 reads.fa >some.fa",
    command: "bwa mem genome.fa some.fa",
  },
  { name: "minimap2", command: "minimap2 -t 1 -ax sr genome.fa some.fa" },
  {
    name: "samtools sort",
    prepare: "minimap2 -ax sr genome.fa reads.fa >once.sam && { cat once.sam; grep -v ^@ once.sam; } >reads.sam",
    command: "samtools sort -l 1 reads.sam",
  },
  {
    name: "SQLite, random lookups",
    prepare: `sqlite3 table.db "create table t(id integer primary key, text blob);
      insert into t select value, randomblob(400) from generate_series(1, 400000)"`,
    command: `sqlite3 table.db "select sum(length(text)) from generate_series(1, 1000000) cross join t on id = value * 104729 % 400000"`,
  },
  {
    name: "numpy.memmap, random reads",
    prepare: `${PYTHON} "import numpy; numpy.arange(40e6).tofile('array')"`,
    command: `${PYTHON} "import numpy; a = numpy.memmap('array', float, 'r')
for _ in range(50): a[numpy.random.randint(len(a), size=10**6)].sum()"`,
  },
  {
    name: "numpy.memmap, anew for each batch",
    prepare: `${PYTHON} "import numpy; numpy.arange(25e6).tofile('tokens')"`,
    command: `${PYTHON} "import numpy
for _ in range(5000):
    a = numpy.memmap('tokens', float, 'r')
    numpy.stack([a[at:at + 1024] for at in numpy.random.randint(len(a) - 1024, size=64)]).std()"`,
  },
  {
    name: "numpy.load, 12 epochs of 2,000 files",
    prepare: `mkdir samples && ${PYTHON} "import numpy
for index in range(2000): numpy.save(f'samples/{index}', numpy.random.rand(12000))"`,
    command: `${PYTHON} "import numpy
for _ in range(12):
    for index in numpy.random.permutation(2000): numpy.load(f'samples/{index}.npy').std()"`,
  },
  { name: "numpy.sort", command: `${PYTHON} "import numpy; numpy.sort(numpy.random.rand(15 * 10**6))"` },
  { name: "R, a linear model", command: `Rscript -e 'x <- matrix(rnorm(1e7), 5e5); lm.fit(x, rowSums(x))$rank'` },
  { name: "Java, no -Xmx", command: "java Live.java" },
  {
    name: "Open MPI, 2 ranks",
    prepare: "mpicc -O2 -o reduce reduce.c",
    command: "mpirun --allow-run-as-root --oversubscribe --mca btl self,vader -n 2 ./reduce",
  },
  { name: "make -j 2, of C++", command: "CCACHE_DISABLE=1 make -j 2 -B one.o two.o CXXFLAGS=-fsyntax-only" },
  { name: "sort", command: "LC_ALL=C sort --parallel 1 reads.sam" },
  { name: "sort -S 32M", command: "LC_ALL=C sort --parallel 1 -S 32M -T . reads.sam" },
  { name: "xz", prepare: "head -c 1500K reads.sam >part.sam", command: "xz -c part.sam" },
];

const REDUCE = `#include <mpi.h>
#include <stdlib.h>
int main(int count, char** words) {
  const int size = 10000000;
  double* numbers = calloc(size, sizeof(double));
  MPI_Init(&count, &words);
  for (int turn = 0; turn < 30; ++turn) MPI_Allreduce(MPI_IN_PLACE, numbers, size, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return MPI_Finalize();
}`;

/** Writes a genome of 20 million bases, 400,000 reads of it, and some source code. */
export function writeInputs(folder: string): void {
  let state = 1;
  const random = (below: number): number => {
    state = (state * 48_271) % 2_147_483_647;
    return Math.floor((state / 2_147_483_647) * below);
  };
  const genome = Buffer.from(new Uint8Array(20e6).map(() => "ACGT".charCodeAt(random(4)))).toString();
  const reads = Array.from({ length: 400_000 }, (_, index) => {
    const start = random(genome.length - 150);
    return `>read${index}\n${genome.slice(start, start + 150)}\n`;
  });
  writeFileSync(join(folder, "genome.fa"), `>one|kraken:taxid|2\n${genome.replaceAll(/.{80}/g, "$&\n")}`);
  writeFileSync(join(folder, "reads.fa"), reads.join(""));
  writeFileSync(join(folder, "reduce.c"), REDUCE);
  for (const name of ["one.cpp", "two.cpp"])
    writeFileSync(
      join(folder, name),
      '#include <regex>\nbool has(const char* text) { return std::regex_match(text, std::regex("a+")); }\n',
    );
  copyFileSync("test/fixtures/Live.java", join(folder, "Live.java"));
}
