# Targets: cpu (the default), cuda, and slim, which serves but neither converts nor trains.
# docker build --target slim --tag dragoman:slim .

FROM python:3.11-slim-bookworm AS python
ENV VIRTUAL_ENV=/opt/dragoman


FROM python AS builder
ENV UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1 UV_CONSTRAINT=constraints.txt
RUN pip install --no-cache-dir uv==0.14.0 && uv venv "$VIRTUAL_ENV"
WORKDIR /source
COPY pyproject.toml constraints.txt ./

FROM builder AS project
COPY . .
RUN uv pip install --no-deps --prefix /project .

FROM builder AS slim-libraries
COPY service/deploy/not-in-slim.txt .
RUN uv pip install --requirements pyproject.toml --extra postgres --excludes not-in-slim.txt

FROM slim-libraries AS cpu-libraries
RUN uv pip install --requirements pyproject.toml --torch-backend cpu

FROM slim-libraries AS cuda-libraries
# CTranslate2 loads the cuBLAS of CUDA 12, whichever CUDA torch brings along.
RUN uv pip install --requirements pyproject.toml "nvidia-cublas-cu12==12.8.*"


FROM python AS runtime
RUN useradd --uid 10001 --home-dir /data --create-home --skel /dev/null dragoman
ENV PATH="$VIRTUAL_ENV/bin:$PATH" DRAGOMAN_HOME=/data DRAGOMAN_HOST=0.0.0.0 DRAGOMAN_PORT=8000
COPY --from=project /project $VIRTUAL_ENV
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
# The first start fetches and converts models.
HEALTHCHECK --start-period=20m --interval=10s --timeout=5s CMD ["python", "-c", "import http.client, os; c = http.client.HTTPConnection('127.0.0.1', os.environ['DRAGOMAN_PORT']); c.request('GET', '/readyz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["dragoman"]
CMD ["serve"]

FROM runtime AS slim
COPY --link --from=slim-libraries $VIRTUAL_ENV $VIRTUAL_ENV

FROM runtime AS cuda
ENV LD_LIBRARY_PATH="$VIRTUAL_ENV/lib/python3.11/site-packages/nvidia/cublas/lib" \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility
COPY --link --from=cuda-libraries $VIRTUAL_ENV $VIRTUAL_ENV
RUN python -c "import ctypes; ctypes.CDLL('libcublas.so.12')"

FROM runtime AS cpu
COPY --link --from=cpu-libraries $VIRTUAL_ENV $VIRTUAL_ENV
