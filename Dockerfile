FROM python:3.14-slim
COPY . /src
RUN pip install --no-cache-dir /src/lite && rm -r /src
USER 65534:65534
EXPOSE 8501
HEALTHCHECK CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8501/ready')"]
ENTRYPOINT ["bgru-caru", "serve", "--host=0.0.0.0", "--model_dir=/model"]
