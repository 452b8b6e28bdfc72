#!/usr/bin/env bash
# Builds OpenCV with CUDA's TV-L1, and installs it in front of pip's OpenCV. See docs/flow.md.
#   PYTHON       the environment to build for
#   CUDA_ARCH    compute capabilities, such as 9.0 or "8.0;9.0". By default, this machine's cards
#   NPP          the folder with NPP's include/ and lib/, if the CUDA toolkit lacks them
#   BUILD_DIR    keeps the source and the objects, so that a stopped build goes on
#   JOBS         compilers at once; lower it if memory runs out
set -euo pipefail

VERSION=5.1.0.95
SHA256=5044818ec42c92175611f04c789927e6d99eab2d3fccbd413aae3f7747b5eb42
NAME=opencv_contrib_python_headless-$VERSION
URL=https://files.pythonhosted.org/packages/76/f7/52d9f0730e1e067461e6e91926d666b57ec8659ff530bf9e8a0bce309109/$NAME.tar.gz

fail() {
    echo "opencv-cuda: $*" >&2
    exit 1
}

for program in cmake c++ nvcc; do
    command -v $program >/dev/null || fail "$program is not on the path. Install it, or load its module."
done
if [ -z "${CUDA_ARCH:-}" ]; then
    CUDA_ARCH=$(nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null | sort -u | paste -sd';') ||
        fail "there is no GPU here to build for. Name yours, as in CUDA_ARCH=9.0 for an H100."
fi
python=$(command -v "${PYTHON:-python3}") || fail "there is no Python at ${PYTHON:-python3}."
python=$(realpath --no-symlinks "$python")
ask() { "$python" -c "import numpy, sys, sysconfig; print($1)"; }
toolkit=$(dirname "$(nvcc --dryrun -E -x cu /dev/null 2>&1 | sed -n 's/^#\$ _HERE_=//p')")
npp=$(realpath "${NPP:-$toolkit}")
[ -e "$npp/include/npp.h" ] ||
    fail "$npp has no include/npp.h. Install NPP (libnpp-dev), and name its folder in NPP."

build=$(realpath -m "${BUILD_DIR:-$(ask sys.prefix)/opencv-cuda-build}")
source=$build/$NAME
if [ ! -e "$source/.ready" ]; then
    fetch='import sys; from posvc.downloads.links import Download; print(Download(*sys.argv[1:]).fetch())'
    archive=$(POSVC_HOME=$build "$python" -c "$fetch" $URL sha256:$SHA256)
    tar -xf "$archive" -C "$build"
    # cudaoptflow names these two modules but calls neither, and they are slow to compile.
    flow=$source/opencv_contrib/modules/cudaoptflow
    sed -i 's/ opencv_cudaimgproc opencv_cudafeatures2d//' "$flow/CMakeLists.txt"
    sed -i '/cudaimgproc.hpp/d' "$flow/src/precomp.hpp"
    touch "$source/.ready"
fi

target=$(ask sys.prefix)/opencv-cuda
off=(
    BUILD_{SHARED_LIBS,TESTS,PERF_TESTS,EXAMPLES,JAVA,opencv_apps} CUDA_USE_STATIC_CUDA_RUNTIME
    WITH_{CUBLAS,CUFFT,CUDNN,NVCUVID,NVCUVENC,IPP,ITT,OPENCL,LAPACK,EIGEN,PROTOBUF,FLATBUFFERS,ADE}
    WITH_{JPEG,PNG,TIFF,WEBP,AVIF,OPENJPEG,JASPER,OPENEXR,UNIFONT,FFMPEG,GSTREAMER,V4L,GTK,VTK}
)
export CPATH=$npp/include${CPATH:+:$CPATH}
cmake -S "$source/opencv" -B "$build/objects" -Wno-dev \
    $(printf -- '-D%s=OFF ' "${off[@]}") \
    -DCMAKE_BUILD_TYPE=Release -DCPU_DISPATCH= \
    -DOPENCV_EXTRA_MODULES_PATH="$source/opencv_contrib/modules" \
    -DBUILD_LIST=cudev,cudaoptflow,python3 \
    -DWITH_CUDA=ON -DCUDA_TOOLKIT_ROOT_DIR="$toolkit" -DCUDA_ARCH_BIN="$CUDA_ARCH" -DCUDA_ARCH_PTX= \
    -DCMAKE_PREFIX_PATH="$npp" -DCMAKE_INSTALL_RPATH_USE_LINK_PATH=ON \
    -DPYTHON3_EXECUTABLE="$python" -DPYTHON3_NUMPY_INCLUDE_DIRS="$(ask 'numpy.get_include()')" \
    -DPYTHON3_INCLUDE_DIR="$(ask 'sysconfig.get_path("include")')" \
    -DPYTHON3_LIBRARY="$(ask '"/".join(sysconfig.get_config_vars("LIBDIR", "LDLIBRARY"))')" \
    -DCMAKE_INSTALL_PREFIX="$target" -DOPENCV_PYTHON3_INSTALL_PATH="$target"
[ -d "$build/objects/modules/python3" ] ||
    fail "CMake found no headers for $python. Install them (python3-dev on Debian and Ubuntu)."
cmake --build "$build/objects" --parallel "${JOBS:-$(nproc)}"
cmake --install "$build/objects" --component python --strip

# Only a build that loads may hide pip's.
PYTHONPATH=$target "$python" -c 'import cv2; cv2.cuda.OpticalFlowDual_TVL1' ||
    fail "the build in $target does not load, so it has not been put on Python's path."
packages=$(ask 'sysconfig.get_path("platlib")')
ask "'import sys; sys.path.insert(sys.path.index(%r), %r)' % (sysconfig.get_path('platlib'), sys.prefix + '/opencv-cuda')" \
    >"$packages/opencv-cuda.pth"
echo "Installed in $target. To go back to pip's OpenCV, delete $packages/opencv-cuda.pth."
