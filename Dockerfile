# The HTTP service. docs/deploying.md says how to run it.
ARG TARGETARCH

# Kernels are compiled for a whole family of processors, since another machine may run the image.
# Polars needs x86-64-v3 too.
FROM python:3.11-slim AS amd64
ENV NUMBA_CPU_NAME=x86-64-v3
FROM python:3.11-slim AS arm64
ENV NUMBA_CPU_NAME=generic

FROM ${TARGETARCH}
ENV NUMBA_CPU_FEATURES=""
RUN python3 -m venv /opt/alsoliked
ENV PATH=/opt/alsoliked/bin:$PATH
COPY . /source
RUN pip install --no-cache-dir -c /source/constraints.txt "/source[postgres,redis,server]"
RUN python /source/container/compile_kernels.py
RUN install -d -o 10001 -g 10001 /data

USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s CMD ["python", "/source/container/is_ready.py", "8000"]
ENTRYPOINT ["alsoliked"]
CMD ["serve", "shop.db", "--create", "--host", "0.0.0.0", "--port", "8000"]
