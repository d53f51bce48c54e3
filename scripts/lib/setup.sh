# shellcheck shell=bash
# What the scripts share: installing what is missing, and building. Everything here writes to
# stderr and keeps the caller's directory, so a script's output and relative paths stay its own.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
venv=$root/.venv
private_starpu=$root/build-starpu
cores=$(nproc)

say() { printf '%s\n' "$*" >&2; }

die() {
    say "${0##*/}: $*"
    exit 1
}

misuse() {
    say "${0##*/}: $*; see --help"
    exit 2
}

describe_commit() {
    echo "Commit $(git -C "$root" describe --always --dirty 2>/dev/null || echo unknown)"
}

# Prints the comment at the top of the calling script.
usage() { sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0"; }

# Runs a command, and shows its output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) || {
        say "$output"
        return 1
    }
}

has_command() { command -v "$1" >/dev/null; }
has_module() { pkg-config --exists "$1" 2>/dev/null; }
has_header() { "${CC:-cc}" -E -include "$1" -x c /dev/null >/dev/null 2>&1; }

# Where libfftw3.so.3 would be. It may have come without its headers and its pkg-config file.
fftw_library() {
    if has_module fftw3; then
        echo "$(pkg-config --variable=libdir fftw3)/libfftw3.so.3"
    else
        "${CC:-cc}" -print-file-name=libfftw3.so.3 2>/dev/null
    fi
}

# Asks for what a Debian package provides, so that a copy from elsewhere, such as a cluster's
# module, counts too.
has_package() {
    case $1 in
    build-essential) has_header stdio.h && has_command "${CXX:-c++}" ;;
    ninja-build) has_command ninja ;;
    libstarpu-dev) has_module starpu-1.4 || has_module starpu-1.3 ;;
    starpu-tools) has_command starpu_perfmodel_display ;;
    uthash-dev) has_header uthash.h ;;
    libzip-dev) has_header zip.h ;;
    libutf8proc-dev) has_header utf8proc.h ;;
    libcjson-dev) has_header cjson/cJSON.h ;;
    libsleef-dev) has_header sleef.h ;;
    libcsv-dev) has_header csv.h ;;
    libcmocka-dev) has_module cmocka ;;
    libopenblas-dev) has_module openblas ;;
    libfftw3-double3) [[ -e $(fftw_library) ]] ;;
    libclang-rt-dev) compgen -G "$(clang -print-runtime-dir 2>/dev/null)/*fuzzer*" >/dev/null ;;
    python3-venv) python3 -c 'import ensurepip, venv' 2>/dev/null ;;
    libopenmpi-dev) has_command mpicc && mpicc -E -include mpi.h -x c /dev/null &>/dev/null ;;
    openmpi-bin) has_command mpirun ;;
    libmpich-dev) has_command mpicc.mpich && mpicc.mpich -E -include mpi.h -x c /dev/null &>/dev/null ;;
    lld) has_command ld.lld ;;
    xz-utils) has_command xz ;;
    *) has_command "$1" ;;
    esac
}

need_packages() {
    local package missing=() offered=() as_root=()
    for package in "$@"; do
        has_package "$package" || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    has_command apt-get || die "install this system's counterparts of: ${missing[*]}"
    if (($(id -u) != 0)); then
        has_command sudo || die "ask an administrator to run: apt-get install ${missing[*]}"
        as_root=(sudo)
    fi
    say "Installing with ${as_root[*]:+sudo }apt-get: ${missing[*]}"
    local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -q
        -o DPkg::Lock::Timeout=300)
    # One unreachable source fails the update, although the others may have all that is needed.
    quietly "${apt[@]}" update || true
    for package in "${missing[@]}"; do
        # Ubuntu 22.04 has no such package: its clang brings the runtime along.
        if [[ $package != libclang-rt-dev ]] || apt-cache show "$package" &>/dev/null; then
            offered+=("$package")
        fi
    done
    quietly "${apt[@]}" install -y --no-install-recommends "${offered[@]}" ||
        die "could not install: ${offered[*]}"
}

may_install() { has_command apt-get && { (($(id -u) == 0)) || sudo -n true 2>/dev/null; }; }

workers_wanted() {
    echo $((cores + $(nvidia-smi --list-gpus 2>/dev/null | grep -c '^GPU' || true)))
}

# Of the StarPU that CMake will find.
starpu_worker_limit() {
    local flags
    read -ra flags < <(pkg-config --cflags starpu-1.4 2>/dev/null || pkg-config --cflags starpu-1.3)
    "${CC:-cc}" "${flags[@]}" -E -dM -include starpu_config.h -x c /dev/null |
        sed -n 's/^#define STARPU_MAXCPUS //p'
}

use_private_starpu() {
    export PKG_CONFIG_PATH=$private_starpu/lib/pkgconfig${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}
}

# Tries once, and leaves the reason for a failure in the log.
build_private_starpu() {
    local cache
    flock 9 2>/dev/null || true
    [[ ! -e $private_starpu/complete && ! -e $private_starpu/log ]] || return 0
    say "$1 Building a private one from the distribution's source; that takes a minute or two."
    "$root/scripts/build-starpu" &>"$private_starpu/log.part" || true
    mv "$private_starpu/log.part" "$private_starpu/log"
    [[ -e $private_starpu/complete ]] || return 0
    use_private_starpu
    for cache in "$root"/build*/CMakeCache.txt; do
        [[ ! -e $cache ]] || quietly cmake -U '*STARPU*' "${cache%/*}" || true
    done
}

# StarPU's build caps its workers: at 4 on Debian 12.
need_starpu_workers() {
    [[ ${CLEAVE_STARPU:-} != system ]] || return 0
    if [[ ! -e $private_starpu/complete ]]; then
        local limit wanted shortage
        limit=$(starpu_worker_limit) || true
        wanted=$(workers_wanted)
        ((${limit:-wanted} < wanted)) || return 0
        shortage="The installed StarPU allows $limit workers, and this machine has $wanted cores and GPUs."
        if mkdir -p "$private_starpu"; then
            build_private_starpu "$shortage" 9>"$private_starpu/.lock" || true
        fi
    fi
    if [[ -e $private_starpu/complete ]]; then
        use_private_starpu
    else
        say "$shortage Going on with it: see $private_starpu/log, and remove that to try again."
    fi
}

# MPI is optional, so it comes along only where that takes no password.
need_build_tools() {
    ! may_install || set -- "$@" libopenmpi-dev openmpi-bin
    need_packages build-essential cmake ninja-build pkg-config libstarpu-dev uthash-dev \
        libzip-dev libutf8proc-dev libcjson-dev libsleef-dev libcsv-dev libopenblas-dev \
        libfftw3-double3 "$@"
    need_starpu_workers
}

# For the preset mpich. Open MPI comes first, and Debian then keeps it as mpicc and mpirun.
need_mpich() {
    local folder=$private_starpu-mpich
    need_build_tools
    need_packages libmpich-dev
    [[ ! -e $folder/complete ]] || return 0
    say "Building StarPU against MPICH; that takes a minute or two."
    "$root/scripts/build-starpu" --mpicc mpicc.mpich "$folder"
}

need_fuzzer() {
    need_packages clang libclang-rt-dev uthash-dev libzip-dev libutf8proc-dev libcsv-dev
}

# Installs requirements/NAME.txt into .venv, unless that very list is there already.
need_python() {
    local list=$root/requirements/$1.txt installed=$venv/installed-$1.txt
    if ! "$venv/bin/python" -c 'import pip' 2>/dev/null; then
        need_packages python3-venv
        quietly python3 -m venv --clear "$venv" || die "could not create $venv"
    fi
    cmp -s "$list" "$installed" && return
    say "Installing into .venv: $(grep -oE '^[a-z0-9_-]+' "$list" | uniq | xargs)"
    quietly "$venv/bin/python" -m pip install -r "$list" || die "could not install $list"
    cp "$list" "$installed"
}

# The folder that a preset of CMakePresets.json builds in.
build_folder() {
    case $1 in
    default | strict) echo "$root/build" ;;
    *) echo "$root/build-$1" ;;
    esac
}

# configure PRESET [CMAKE_OPTION...]
configure() {
    CMAKE_GENERATOR=${CMAKE_GENERATOR:-Ninja} cmake -S "$root" --preset "$@" |
        sed -n 's/^-- Cleave: /Configured with /p' >&2 || die "could not configure the build"
}

is_configured() { [[ -e $1/build.ninja || -e $1/Makefile ]]; }

# build PRESET [TARGET...]. The lock lets several scripts start at once, as a job array's do.
build() {
    local folder
    folder=$(build_folder "$1")
    mkdir -p "$folder"
    {
        flock 9 2>/dev/null || true # some network file systems have no locks
        if ! is_configured "$folder"; then
            say "Building in $folder; the first time takes a few minutes."
            configure "$1"
        fi
        local targets=("${@:2}")
        local command=(cmake --build "$folder" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$cores}"
            --target "${targets[@]:-all}")
        if [[ -t 2 && ! -e $folder/bin/cleave ]]; then
            "${command[@]}" >&2 # with its progress
        else
            quietly "${command[@]}"
        fi || die "the build failed"
    } 9>"$folder/.lock"
}

# Leaves an up-to-date build/bin/cleave.
need_command() {
    need_build_tools
    build default cleave_command
}

# configure_tests PRESET
configure_tests() {
    need_build_tools libcmocka-dev git
    [[ $1 != mpich ]] || need_mpich || exit
    ! may_install || need_packages starpu-tools # without it one test is skipped
    need_python plot
    need_python test
    local options=(-DCLEAVE_TESTS=ON -DCLEAVE_PYTHON="$venv/bin/python")
    if [[ $1 != default ]]; then
        # These presets compile kernels and their interpreter alike, so only the first does.
        need_packages ccache
        options+=(-DCMAKE_CUDA_COMPILER_LAUNCHER=ccache -DCMAKE_CXX_COMPILER_LAUNCHER=ccache)
    fi
    if [[ $1 != default && $1 != strict ]]; then
        # Each test links the whole library, which takes the default linker twice as long. And a
        # sanitized program starts sooner if it need not be relocated.
        need_packages lld
        options+=("-DCMAKE_EXE_LINKER_FLAGS=-fuse-ld=lld -no-pie")
    fi
    configure "$1" "${options[@]}"
}

# build_for_gpu PRESET [CMAKE_OPTION...] builds what scripts/gpu-check runs, and lists the tests.
build_for_gpu() {
    local folder
    folder=$(build_folder "$1")
    need_build_tools libcmocka-dev python3
    configure "$@" -DCLEAVE_TESTS=ON
    say "Building the tests in $folder"
    build "$1" gpu_test_programs cleave_command demo_stock_means demo_shared_sum \
        bench_workloads bench_cub
    python3 "$root/scripts/lib/gpu_tests.py" "$folder" >"$folder/gpu-tests.txt"
}
