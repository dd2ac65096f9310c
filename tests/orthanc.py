"""A real PACS on loopback: Orthanc, with its DICOMweb plug-in."""

import io
import json
import subprocess
import time
from pathlib import Path

import httpx

from tests.programs import need
from tests.servers import free_port

PLUGIN = Path("/usr/share/orthanc/plugins/libOrthancDicomWeb.so")


class Orthanc:
    def __init__(self, folder, **more):
        self.program, self.settings, port = need("Orthanc", "/usr/sbin/Orthanc"), folder / "orthanc.json", free_port()
        self.root = f"http://127.0.0.1:{port}"
        self.url, self.client = f"{self.root}/dicom-web", httpx.Client(base_url=self.root, trust_env=False)
        settings = {"HttpPort": port, "DicomServerEnabled": False, "RemoteAccessAllowed": False}
        settings |= {"StorageDirectory": str(folder / "db"), "IndexDirectory": str(folder / "db")}
        self.settings.write_text(json.dumps(settings | more | {"Plugins": [str(PLUGIN)]}))

    def start(self):
        self.process = subprocess.Popen([self.program, self.settings], stderr=subprocess.DEVNULL)
        for _ in range(600):
            assert self.process.poll() is None, "Orthanc did not start. Is its DICOMweb plug-in installed?"
            try:
                return self.client.get("/system").raise_for_status()
            except httpx.TransportError:
                time.sleep(0.1)
        raise TimeoutError

    def kill(self):
        self.process.kill()
        self.process.wait()

    def store(self, data):
        """A data set or a file's bytes. Gives Orthanc's id of its study."""
        if not isinstance(data, bytes):
            data.save_as(file := io.BytesIO(), enforce_file_format=True)
            data = file.getvalue()
        return self.client.post("/instances", content=data).raise_for_status().json()["ParentStudy"]
